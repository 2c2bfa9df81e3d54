import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

// A sentence or two beside an icon.
RowLayout {
    id: root

    required property string text
    property bool alarming: false
    property string glyph: alarming ? "exclamation-circle" : "info-circle"
    property color ink: alarming ? Theme.danger : Theme.muted

    visible: text !== ""
    spacing: Theme.gap

    Icon {
        name: root.glyph
        color: root.ink
        Layout.preferredWidth: Theme.iconSize
        Layout.preferredHeight: Theme.iconSize
        Layout.topMargin: 1
        Layout.alignment: Qt.AlignTop
    }
    Body {
        text: root.text
        color: root.ink
        wrapMode: Text.Wrap
        elide: Text.ElideNone
        lineHeight: 1.12
        Layout.fillWidth: true
    }
}
