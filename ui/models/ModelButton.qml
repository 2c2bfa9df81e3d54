import QtQuick
import QtQuick.Layouts
import QtQuick.Templates as T
import Spillway
import Spillway.App

T.Button {
    id: root

    required property ModelSession session
    required property Remotes remotes

    implicitWidth: implicitContentWidth + leftPadding + rightPadding
    implicitHeight: Theme.controlHeight
    horizontalPadding: Theme.inset
    hoverEnabled: true
    Accessible.name: text
    focusPolicy: Qt.TabFocus
    text: remotes.name || session.name || "Choose a model"
    Accessible.description: "Opens the model library"

    background: Highlight {
        button: root
    }
    contentItem: RowLayout {
        spacing: Theme.gap

        Badge {
            visible: root.remotes.inUse
            text: "Remote"
        }
        Dot {
            visible: !root.remotes.inUse
            color: root.session.loading ? Theme.cautionFill : root.session.ready ? Theme.accent : Theme.strongLine
        }
        Heading {
            text: root.text
            elide: Text.ElideMiddle
            Layout.minimumWidth: Math.min(implicitWidth, 0.7 * root.availableWidth)
            Layout.fillWidth: true
        }
        Caption {
            visible: text !== ""
            text: root.remotes.host || (root.session.loading ? "Loading" : root.session.summary)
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
