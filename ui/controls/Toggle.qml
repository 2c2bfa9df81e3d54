import QtQuick
import QtQuick.Templates as T
import Spillway

// A switch that shows `on`, and leaves it to `onClicked` to change that. `text` is its accessible name.
T.Button {
    id: root

    required property bool on

    implicitWidth: 36
    implicitHeight: 20
    focusPolicy: Qt.TabFocus
    Accessible.role: Accessible.CheckBox
    Accessible.name: text
    Accessible.checked: on

    background: Rectangle {
        radius: height / 2
        color: root.on ? Theme.accent : Theme.strongLine
        border.color: Theme.text
        border.width: root.visualFocus ? 2 : 0

        Rectangle {
            x: root.on ? root.width - width - 3 : 3
            y: 3
            width: 14
            height: 14
            radius: width / 2
            color: root.on ? Theme.accentText : Theme.knob
        }
    }
}
