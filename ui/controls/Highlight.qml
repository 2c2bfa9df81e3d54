import QtQuick
import QtQuick.Templates as T
import Spillway

// The background of anything that can be clicked: hover, press and keyboard focus.
Rectangle {
    required property T.AbstractButton button
    property bool selected: false

    radius: Theme.radius
    color: button.down || selected ? Theme.selected : button.hovered && button.enabled ? Theme.hover : "transparent"
    border.color: Theme.accent
    border.width: button.visualFocus ? 2 : 0
}
