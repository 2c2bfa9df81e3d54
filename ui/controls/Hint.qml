import QtQuick
import QtQuick.Controls.Basic
import Spillway

ToolTip {
    id: root

    delay: 600
    padding: Theme.smallGap
    horizontalPadding: Theme.gap
    closePolicy: Popup.NoAutoClose
    contentItem: Caption {
        text: root.text
        color: Theme.canvas
    }
    background: Rectangle {
        color: Theme.text
        radius: Theme.smallRadius
    }
}
