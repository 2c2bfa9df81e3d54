pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Templates as T
import Spillway
import Spillway.App

// `text` is the tooltip and the accessible name.
T.Button {
    id: root

    required property string glyph
    property string keys
    property bool primary: false
    property bool small: false

    implicitWidth: small ? Theme.smallControlHeight : Theme.controlHeight
    implicitHeight: implicitWidth
    padding: small ? Theme.smallGap : Theme.gap
    opacity: enabled || primary ? 1 : 0.35
    hoverEnabled: true
    Accessible.name: text
    focusPolicy: Qt.TabFocus
    onHoveredChanged: hint.build()

    contentItem: Icon {
        name: root.glyph
        color: !root.enabled ? Theme.muted : root.primary ? Theme.accentText : root.hovered ? Theme.text : Theme.muted
    }
    background: Rectangle {
        color: !root.primary ? "transparent" : root.enabled ? Theme.accent : Theme.selected
        radius: root.primary ? height / 2 : Theme.radius

        Highlight {
            anchors.fill: parent
            button: root
            radius: root.primary ? height / 2 : Theme.radius
            border.color: root.primary ? Theme.text : Theme.accent
        }
    }

    LazyPopup {
        id: hint
        anchors.fill: parent
        content: Hint {
            visible: root.hovered && !root.down
            text: root.keys ? `${root.text}  (${root.keys})` : root.text
        }
    }
}
