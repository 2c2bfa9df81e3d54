import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

Card {
    id: root

    required property Notices notices

    visible: notices.problem !== ""
    padding: Theme.gap
    color: Theme.dangerWash
    border.width: 0
    Accessible.role: Accessible.AlertMessage
    Accessible.name: notices.problem

    RowLayout {
        Note {
            objectName: "problem"
            text: root.notices.problem
            alarming: true
            Layout.margins: 5
        }
        IconButton {
            glyph: "x-lg"
            text: "Dismiss"
            small: true
            Layout.alignment: Qt.AlignTop
            onClicked: root.notices.dismiss()
        }
    }
}
