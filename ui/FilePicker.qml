import QtQuick
import QtQuick.Dialogs
import Spillway.App

// The one file dialog, and what each use of it leads to.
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
}
