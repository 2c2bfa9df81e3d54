import QtQuick
import QtQuick.Layouts
import Spillway

RowLayout {
    id: root

    required property color ink
    required property string text

    spacing: Theme.smallGap

    Dot {
        color: root.ink
        radius: 2
    }
    Caption {
        text: root.text
    }
}
