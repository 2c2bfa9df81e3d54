import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

// The name of an attached file.
Rectangle {
    id: root

    required property string text
    property bool removable: false

    signal removed

    implicitWidth: row.implicitWidth + (removable ? 11 : 20)
    implicitHeight: 28
    radius: Theme.radius
    color: Theme.card
    border.color: Theme.line

    RowLayout {
        id: row
        x: 10
        height: root.height
        spacing: 6

        Icon {
            name: "file-earmark-text"
            color: Theme.accent
            Layout.preferredWidth: 14
            Layout.preferredHeight: 14
        }
        Body {
            text: root.text
            elide: Text.ElideMiddle
            Layout.maximumWidth: 220
        }
        IconButton {
            visible: root.removable
            glyph: "x-lg"
            text: "Remove " + root.text
            small: true
            padding: 8
            onClicked: root.removed()
        }
    }
}
