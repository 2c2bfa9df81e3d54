import QtQuick

// A rounded box that may be one of several which join into one.
Rectangle {
    id: root

    required property bool first
    required property bool last

    Rectangle {
        visible: !root.first
        width: root.width
        height: root.height / 2
        color: root.color
    }
    Rectangle {
        visible: !root.last
        y: root.height / 2
        width: root.width
        height: root.height / 2
        color: root.color
    }
}
