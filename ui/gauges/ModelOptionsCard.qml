import Spillway
import Spillway.App

// The settings that load the model again.
Card {
    id: root

    required property ModelOptions options

    spacing: 6

    ChoiceRow {
        title: "Context"
        choice: root.options.context
    }
    ChoiceRow {
        title: "KV cache"
        choice: root.options.kvType
    }
}
