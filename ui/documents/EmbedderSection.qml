import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

ColumnLayout {
    id: root

    required property App app

    spacing: Theme.gap

    ChoiceRow {
        title: "Search documents by meaning"
        strong: true
        hint: "A small embedding model then helps to find passages that share no word with the question. The first question takes longer."
        choice: root.app.embedder.choice
        menuWidth: 280
    }
    TextButton {
        visible: root.app.embedder.offer !== ""
        enabled: !root.app.downloads.active
        glyph: "download"
        text: "Get " + root.app.embedder.offer
        small: true
        Layout.alignment: Qt.AlignRight
        onClicked: root.app.embedder.download()
    }
}
