import QtQuick
import QtQuick.Templates as T
import Spillway

T.ScrollBar {
    id: root

    implicitWidth: 12
    padding: 3
    minimumSize: 0.06
    visible: size < 1
    hoverEnabled: true

    contentItem: Rectangle {
        radius: width / 2
        color: root.hovered || root.pressed ? Theme.muted : Theme.strongLine
        opacity: 0.7
    }
}
