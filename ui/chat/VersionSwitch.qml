import QtQuick
import QtQuick.Layouts
import Spillway

RowLayout {
    id: root

    required property int version
    required property int versions

    signal stepped(int step)

    visible: versions > 1
    spacing: 0

    IconButton {
        glyph: "chevron-left"
        text: "Earlier version"
        small: true
        enabled: root.version > 1
        onClicked: root.stepped(-1)
    }
    Caption {
        text: `${root.version} / ${root.versions}`
    }
    IconButton {
        glyph: "chevron-right"
        text: "Later version"
        small: true
        enabled: root.version < root.versions
        onClicked: root.stepped(1)
    }
}
