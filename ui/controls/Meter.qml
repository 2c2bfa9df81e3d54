import QtQuick
import Spillway

Rectangle {
    id: root

    required property real share
    property color ink: Theme.accent

    implicitHeight: 4
    radius: height / 2
    color: Theme.line
    Accessible.role: Accessible.ProgressBar

    Rectangle {
        width: root.width * Math.min(1, root.share)
        height: root.height
        radius: root.radius
        color: root.ink
    }
}
