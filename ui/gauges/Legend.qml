import QtQuick
import QtQuick.Layouts
import Spillway

RowLayout {
    id: root

    required property color ink
    required property string text

    spacing: 5

    Dot {
        color: root.ink
        radius: 2
    }
    Caption {
        text: root.text
    }
}
