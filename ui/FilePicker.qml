import QtQuick
import QtQuick.Dialogs
import Spillway.App

// The file dialogs, and what each use of them leads to.
Item {
    id: root

    required property App app
    property bool importing: false

    function pickModel() {
        ask("Open a model", "GGUF models (*.gguf *.GGUF)");
    }

    function pickAttachment() {
        ask("Attach a text file", "");
    }

    function pickImport() {
        ask("Import a chat", "Chats (*.json)");
        importing = true;
    }

    function ask(title: string, filter: string) {
        importing = false;
        dialog.title = title;
        dialog.nameFilters = filter ? [filter, "All files (*)"] : ["All files (*)"];
        dialog.open();
    }

    FileDialog {
        id: dialog
        objectName: "fileDialog"
        onAccepted: root.importing ? root.app.chats.importFrom(selectedFile) : root.app.openFiles([selectedFile])
    }

    // Qt 6.4's own file dialog has no field for the name of a new file, so an export asks for a folder.
    FolderDialog {
        id: folderDialog
        objectName: "folderDialog"
        title: "Export the chat to a folder"
        acceptLabel: "Export"
        onAccepted: root.app.chats.exportTo(selectedFolder)
    }

    Connections {
        target: root.app.chats

        function onExportFolderWanted(suggestion: url) {
            folderDialog.currentFolder = suggestion;
            folderDialog.open();
        }
    }
}
