import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

Rectangle {
    id: root

    required property Notices notices

    visible: notices.toast !== ""
    implicitWidth: row.implicitWidth + row.anchors.leftMargin + row.anchors.rightMargin
    implicitHeight: Theme.controlHeight + Theme.gap
    radius: Theme.cardRadius
    color: Theme.raised
    border.color: Theme.strongLine
    Accessible.role: Accessible.AlertMessage
    Accessible.name: notices.toast

    RowLayout {
        id: row
        anchors.fill: parent
        anchors.leftMargin: Theme.margin
        anchors.rightMargin: root.notices.canUndo ? Theme.narrowGap : Theme.margin

        Body {
            text: root.notices.toast
            elide: Text.ElideMiddle
            Layout.fillWidth: true
        }
        TextButton {
            visible: root.notices.canUndo
            text: "Undo"
            flat: true
            highlighted: true
            onClicked: root.notices.undo()
        }
    }
}
