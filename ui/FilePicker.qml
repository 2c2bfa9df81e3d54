import QtQuick
import QtQuick.Dialogs
import Spillway.App

// The one file dialog, and what each use of it leads to.
Item {
    id: root

    enum Purpose {
        Open,
        Import,
        Export
    }

    required property App app
    property int purpose: FilePicker.Open

    function pickModel() {
        ask(FilePicker.Open, "Open a model", "GGUF models (*.gguf *.GGUF)");
    }

    function pickAttachment() {
        ask(FilePicker.Open, "Attach a text file", "");
    }

    function pickImport() {
        ask(FilePicker.Import, "Import a chat", "Chats (*.json)");
    }

    function pickExport(row: int, extension: string) {
        dialog.fileMode = FileDialog.SaveFile;
        dialog.selectedFile = app.chats.chooseForExport(row, extension);
        ask(FilePicker.Export, "Export the chat", `Chats (*.${extension})`);
        dialog.defaultSuffix = extension;
    }

    function ask(why: int, title: string, filter: string) {
        purpose = why;
        dialog.title = title;
        dialog.defaultSuffix = "";
        dialog.fileMode = why === FilePicker.Export ? FileDialog.SaveFile : FileDialog.OpenFile;
        dialog.nameFilters = filter ? [filter, "All files (*)"] : ["All files (*)"];
        dialog.open();
    }

    FileDialog {
        id: dialog
        onAccepted: {
            if (root.purpose === FilePicker.Export)
                root.app.chats.exportTo(selectedFile);
            else if (root.purpose === FilePicker.Import)
                root.app.chats.importFrom(selectedFile);
            else
                root.app.openFiles([selectedFile]);
        }
    }
}
