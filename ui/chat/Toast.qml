import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

Rectangle {
    id: root

    required property Notices notices

    visible: notices.toast !== ""
    implicitWidth: row.implicitWidth + row.anchors.leftMargin + row.anchors.rightMargin
    implicitHeight: 40
    radius: Theme.radius + 2
    color: Theme.raised
    border.color: Theme.strongLine
    Accessible.role: Accessible.AlertMessage
    Accessible.name: notices.toast

    RowLayout {
        id: row
        anchors.fill: parent
        anchors.leftMargin: Theme.margin
        anchors.rightMargin: root.notices.canUndo ? 4 : Theme.margin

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
