pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

Sheet {
    id: root

    required property App app
    required property FilePicker picker

    signal remoteWanted

    title: "Models"
    onOpened: app.library.survey()

    ColumnLayout {
        spacing: Theme.tinyGap

        Repeater {
            model: root.app.library.rows

            LibraryEntry {
                library: root.app.library
                answering: current && !root.app.remotes.inUse
                Layout.fillWidth: true
                onClicked: {
                    if (current)
                        root.app.remotes.useLocal();
                    library.open(index);
                    root.close();
                }
            }
        }
        Repeater {
            model: root.app.remotes.rows

            RemoteEntry {
                remotes: root.app.remotes
                Layout.fillWidth: true
                onClicked: {
                    remotes.use(index);
                    root.close();
                }
            }
        }
    }
    Note {
        text: root.app.library.count > 0 ? "" : "No local models yet. Those that you open appear here, with any in the folders of LM Studio, Ollama and Hugging Face."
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
            glyph: "cloud"
            text: "Add a remote model"
            onClicked: {
                root.close();
                root.remoteWanted();
            }
        }
        TextButton {
            visible: root.app.session.ready
            glyph: "eject"
            text: "Unload"
            onClicked: root.app.session.unload()
        }
    }
    Rule {}
    SharingSection {
        app: root.app
    }
    Rule {}
    DownloadSection {
        downloads: root.app.downloads
        onStarted: root.close()
    }
}
