pragma ComponentBehavior: Bound
import QtQuick
import Spillway
import Spillway.App

Row {
    id: root

    required property Appearance appearance

    spacing: Theme.tinyGap

    Repeater {
        model: ["system", "light", "dark"]

        Rectangle {
            id: choice

            required property string modelData
            required property int index

            width: button.width
            height: button.height
            radius: Theme.radius
            color: root.appearance.theme === modelData ? Theme.selected : "transparent"

            IconButton {
                id: button
                glyph: ["circle-half", "sun", "moon"][choice.index]
                text: `Use the ${choice.modelData} theme`
                small: true
                onClicked: root.appearance.theme = choice.modelData
            }
        }
    }
}
