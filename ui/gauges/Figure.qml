import QtQuick.Layouts
import Spillway

// A named figure, hidden while there is none.
RowLayout {
    id: root

    required property string title
    required property string figure

    visible: figure !== ""

    Caption {
        text: root.title
        Layout.fillWidth: true
    }
    Body {
        text: root.figure
    }
}
