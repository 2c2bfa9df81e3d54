import QtQuick
import QtQuick.Controls.Basic
import Spillway

Menu {
    padding: 5
    margins: Theme.gap

    background: Rectangle {
        implicitWidth: 200
        color: Theme.raised
        radius: Theme.radius + 2
        border.color: Theme.strongLine
    }
}
