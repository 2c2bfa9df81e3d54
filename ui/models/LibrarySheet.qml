pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

Sheet {
    id: root

    required property App app
    required property FilePicker picker

    title: "Models"
    onOpened: app.library.survey()

    ColumnLayout {
        spacing: 2

        Repeater {
            model: root.app.library.rows

            LibraryEntry {
                library: root.app.library
                Layout.fillWidth: true
                onClicked: {
                    library.open(index);
                    root.close();
                }
            }
        }
    }
    Note {
        text: root.app.library.count > 0 ? "" : "No models yet. Those that you open appear here, with any in the folders of LM Studio, Ollama and Hugging Face."
    }
    RowLayout {
        spacing: Theme.gap

        TextButton {
            glyph: "folder2-open"
            text: "Open a file"
            onClicked: {
                root.close();
                root.picker.pickModel();
            }
        }
        TextButton {
            visible: root.app.session.ready
            glyph: "eject"
            text: "Unload"
            onClicked: root.app.session.unload()
        }
    }
    Rectangle {
        implicitHeight: 1
        color: Theme.line
        Layout.fillWidth: true
        Layout.topMargin: Theme.gap
        Layout.bottomMargin: Theme.gap
    }
    DownloadSection {
        downloads: root.app.downloads
        onStarted: root.close()
    }
}
