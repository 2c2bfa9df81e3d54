import QtQuick
import QtQuick.Controls.Basic
import Spillway

Menu {
    id: root

    property int preferredWidth: 200

    padding: 5
    margins: Theme.gap

    background: Rectangle {
        implicitWidth: root.preferredWidth
        color: Theme.raised
        radius: Theme.radius + 2
        border.color: Theme.strongLine
    }
}
