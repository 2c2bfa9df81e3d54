import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

// Stands in for the transcript while the chat is empty.
Item {
    id: root

    required property App app
    required property FilePicker picker
    readonly property bool hasModel: app.replier.hasModel
    readonly property string whereChatsGo: app.remotes.inUse ? `This chat will be sent to ${app.remotes.host}.` : "Chats stay on this computer."

    signal libraryWanted

    clip: true

    ColumnLayout {
        anchors.centerIn: parent
        width: Math.min(440, Theme.columnIn(root.width))
        spacing: Theme.inset

        Logo {
            visible: root.height > 340
            size: 52
            Layout.alignment: Qt.AlignHCenter
            Layout.bottomMargin: Theme.smallGap
        }
        Heading {
            text: root.hasModel ? "What shall we work on?" : "Start with a model"
            font.pixelSize: Theme.titleSize
            Layout.alignment: Qt.AlignHCenter
        }
        Body {
            text: root.hasModel ? root.whereChatsGo + " Drop in a text or code file to ask about it." : "Drop a GGUF file on this window. It may be larger than your graphics card: what does not fit is streamed."
            color: Theme.muted
            wrapMode: Text.Wrap
            lineHeight: 1.25
            horizontalAlignment: Text.AlignHCenter
            Layout.fillWidth: true
        }
        TextButton {
            objectName: "starter"
            visible: !root.hasModel && !root.app.downloads.active
            primary: true
            glyph: "download"
            text: "Get " + root.app.downloads.starter
            Layout.alignment: Qt.AlignHCenter
            Layout.topMargin: Theme.gap
            onClicked: root.app.downloads.startStarter()
        }
        RowLayout {
            visible: !root.hasModel
            spacing: Theme.gap
            Layout.alignment: Qt.AlignHCenter

            TextButton {
                flat: true
                glyph: "folder2-open"
                text: "Open a file"
                onClicked: root.picker.pickModel()
            }
            TextButton {
                flat: true
                glyph: "box-seam"
                text: root.app.library.count > 0 ? `Your models (${root.app.library.count})` : "More models"
                onClicked: root.libraryWanted()
            }
        }
    }
}
