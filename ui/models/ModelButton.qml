import QtQuick
import QtQuick.Layouts
import QtQuick.Templates as T
import Spillway
import Spillway.App

T.Button {
    id: root

    required property ModelSession session

    implicitWidth: implicitContentWidth + leftPadding + rightPadding
    implicitHeight: Theme.controlHeight
    horizontalPadding: 10
    hoverEnabled: true
    Accessible.name: text
    focusPolicy: Qt.TabFocus
    text: session.name || "Choose a model"
    Accessible.description: "Opens the model library"

    background: Highlight {
        button: root
    }
    contentItem: RowLayout {
        spacing: Theme.gap

        Dot {
            color: root.session.loading ? Theme.disk : root.session.ready ? Theme.vram : Theme.strongLine
        }
        Heading {
            text: root.text
            Layout.fillWidth: true
        }
        Caption {
            visible: text !== ""
            text: root.session.loading ? "Loading" : root.session.summary
            Layout.fillWidth: true
        }
        Icon {
            name: "chevron-down"
            color: Theme.muted
            Layout.preferredWidth: 11
            Layout.preferredHeight: 11
        }
    }
}
