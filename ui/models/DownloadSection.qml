pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

ColumnLayout {
    id: root

    required property Downloads downloads

    signal started

    function start(link: string): void {
        downloads.start(link);
        started();
    }

    spacing: Theme.wideGap
    enabled: !downloads.active

    Heading {
        text: "Download from Hugging Face"
    }
    Repeater {
        model: root.downloads.catalogue

        RowLayout {
            id: entry

            required property string name
            required property string about
            required property string repository
            required property string size

            Titled {
                title: entry.name
                detail: entry.about
            }
            TextButton {
                glyph: "download"
                text: entry.size
                Accessible.name: `Download ${entry.name}, ${entry.size}`
                Layout.minimumWidth: 104
                onClicked: root.start(entry.repository)
            }
        }
    }
    RowLayout {
        spacing: Theme.gap

        Field {
            id: link
            objectName: "link"
            placeholderText: "Or paste a link to a model or a GGUF file"
            Layout.fillWidth: true
            onAccepted: root.start(text)
        }
        TextButton {
            text: "Download"
            enabled: link.text !== ""
            onClicked: root.start(link.text)
        }
    }
}
