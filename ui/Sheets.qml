pragma ComponentBehavior: Bound
import QtQuick
import Spillway
import Spillway.App

// The sheets that belong to no one part of the window.
Item {
    id: root

    required property App app
    required property FilePicker picker

    function openLibrary(): void {
        library.open();
    }

    function openSettings(): void {
        settings.open();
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

    LazyPopup {
        id: exporter
        content: ExportSheet {
            files: root.app.chatFiles
            picker: root.picker
        }
    }

    Connections {
        target: root.app.chatFiles

        function onExportBegun(): void {
            exporter.open();
        }
    }
}
