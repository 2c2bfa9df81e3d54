import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

ModelEntry {
    id: root

    required property Remotes remotes
    required property string address

    Accessible.description: "Remote, at " + address

    contentItem: RowLayout {
        spacing: Theme.gap

        Titled {
            title: root.name
            detail: root.address
            strong: true
        }
        Badge {
            text: "Remote"
        }
        IconButton {
            glyph: "x-lg"
            text: "Forget this remote model and its key"
            small: true
            onClicked: root.remotes.remove(root.index)
        }
    }
}
