import QtQuick.Layouts
import Spillway
import Spillway.App

Card {
    id: root

    required property Monitor monitor
    required property Drafts drafts

    color: Theme.accentWash
    border.width: 0
    padding: Theme.inset

    Note {
        objectName: "advice"
        glyph: "lightbulb"
        ink: Theme.text
        text: root.monitor.advice
    }
    Note {
        objectName: "suggestion"
        glyph: "fast-forward"
        ink: Theme.text
        text: root.drafts.suggestion
    }
    TextButton {
        visible: text !== ""
        text: root.drafts.action
        primary: true
        small: true
        Layout.leftMargin: Theme.iconSize + Theme.gap
        onClicked: root.drafts.takeSuggestion()
    }
}
