pragma ComponentBehavior: Bound
import QtQuick
import Spillway
import Spillway.App

Flow {
    id: root

    required property ChatOptions options

    spacing: Theme.smallGap

    Repeater {
        model: root.options.builtInPresets

        TextButton {
            required property string modelData
            required property int index
            text: modelData
            onClicked: root.options.applyBuiltIn(index)
        }
    }
    Repeater {
        model: root.options.savedPresets

        TextButton {
            id: saved
            required property string modelData
            text: modelData
            rightPadding: Theme.controlHeight
            onClicked: root.options.applySaved(modelData)

            IconButton {
                x: saved.width - width - 3
                y: 3
                glyph: "x-lg"
                text: "Remove " + saved.modelData
                small: true
                padding: Theme.gap
                onClicked: root.options.removePreset(saved.modelData)
            }
        }
    }
    Field {
        objectName: "presetName"
        width: 190
        maximumLength: 40
        placeholderText: "Save these settings as…"
        onAccepted: {
            root.options.savePreset(text);
            clear();
        }
    }
}
