import QtQuick
import QtQuick.Dialogs
import Spillway.App

// The file dialogs, and what each use of them leads to.
Item {
    id: root

    enum Use {
        Open,
        Import,
        Draft
    }

    required property App app
    property int use: FilePicker.Open
    readonly property string modelFilter: "GGUF models (*.gguf *.GGUF)"

    function pickModel(): void {
        ask(FilePicker.Open, "Open a model", modelFilter);
    }

    function pickAttachment(): void {
        ask(FilePicker.Open, "Attach a text file", "");
    }

    function pickImport(): void {
        ask(FilePicker.Import, "Import a chat", "Chats (*.json)");
    }

    function pickExportFolder(): void {
        folderDialog.open();
    }

    function ask(purpose: int, title: string, filter: string): void {
        use = purpose;
        dialog.title = title;
        dialog.nameFilters = filter ? [filter, "All files (*)"] : ["All files (*)"];
        dialog.open();
    }

    FileDialog {
        id: dialog
        objectName: "fileDialog"
        onAccepted: {
            if (root.use === FilePicker.Import)
                root.app.chatFiles.importFrom(selectedFile);
            else if (root.use === FilePicker.Draft)
                root.app.drafts.useFile(selectedFile);
            else
                root.app.openFiles([selectedFile]);
        }
    }

    FolderDialog {
        id: folderDialog
        objectName: "folderDialog"
        title: "Choose a folder"
        onAccepted: root.app.chatFiles.chooseFolder(selectedFolder)
    }

    Connections {
        target: root.app.drafts

        function onFileWanted(): void {
            root.ask(FilePicker.Draft, "Choose a draft model", root.modelFilter);
        }
    }
}
