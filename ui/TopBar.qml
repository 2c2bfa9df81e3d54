pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

Item {
    id: root

    required property App app
    required property FilePicker picker

    signal sidebarToggled
    signal panelToggled

    function openLibrary() {
        library.open();
    }

    function openSettings() {
        settings.open();
    }

    implicitHeight: Theme.barHeight

    RowLayout {
        anchors.fill: parent
        anchors.margins: 10
        spacing: 4

        IconButton {
            glyph: "layout-sidebar"
            text: "Show or hide the chats"
            keys: "Ctrl+B"
            onClicked: root.sidebarToggled()
        }
        ModelButton {
            session: root.app.session
            remotes: root.app.remotes
            Layout.fillWidth: true
            Layout.maximumWidth: Math.ceil(implicitWidth)
            onClicked: root.openLibrary()
        }
        Item {
            Layout.fillWidth: true
        }
        TextButton {
            visible: root.app.sharing.on
            glyph: "broadcast"
            text: "Shared"
            flat: true
            highlighted: true
            horizontalPadding: Theme.gap
            Accessible.description: "Other programs can use the model"
            onClicked: root.openLibrary()
        }
        IconButton {
            glyph: "sliders2"
            text: "Chat settings"
            keys: "Ctrl+,"
            onClicked: root.openSettings()
        }
        IconButton {
            glyph: "speedometer2"
            text: "Show or hide performance"
            keys: "Ctrl+P"
            onClicked: root.panelToggled()
        }
    }

    LazyPopup {
        id: library
        content: LibrarySheet {
            app: root.app
            picker: root.picker
            onRemoteWanted: remote.open()
        }
    }

    LazyPopup {
        id: remote
        content: RemoteSheet {
            remotes: root.app.remotes
        }
    }

    LazyPopup {
        id: settings
        content: ChatSettingsSheet {
            app: root.app
        }
    }
}
