import QtQuick
import QtQuick.Controls.Basic
import Spillway
import Spillway.App

TextField {
    id: root

    property string glyph

    implicitHeight: Theme.controlHeight
    leftPadding: glyph ? 32 : 10
    color: Theme.text
    placeholderTextColor: Theme.muted
    selectionColor: Theme.selection
    selectedTextColor: Theme.text
    selectByMouse: true
    Accessible.name: placeholderText

    background: Rectangle {
        color: Theme.raised
        radius: Theme.radius
        border.color: root.activeFocus ? Theme.accent : Theme.line

        Icon {
            x: 11
            anchors.verticalCenter: parent.verticalCenter
            width: 13
            height: 13
            name: root.glyph
            color: Theme.muted
        }
    }
}
