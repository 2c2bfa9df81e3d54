import QtQuick
import QtQuick.Templates as T
import Spillway
import Spillway.App

T.MenuItem {
    id: root

    property string glyph
    property bool destructive: false

    implicitWidth: implicitContentWidth + leftPadding + rightPadding
    implicitHeight: Theme.controlHeight
    leftPadding: 34
    rightPadding: Theme.gap
    hoverEnabled: true
    Accessible.name: text

    contentItem: Body {
        text: root.text
        color: root.destructive ? Theme.danger : Theme.text
    }
    background: Rectangle {
        radius: Theme.radius - 2
        color: root.highlighted ? Theme.selected : "transparent"

        Icon {
            x: 10
            anchors.verticalCenter: parent.verticalCenter
            width: 14
            height: 14
            name: root.glyph
            color: root.destructive ? Theme.danger : Theme.muted
        }
    }
}
