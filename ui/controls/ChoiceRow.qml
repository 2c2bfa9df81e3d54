pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

// A label, and a drop-down of what can be chosen.
RowLayout {
    id: root

    required property string title
    required property Choice choice

    spacing: Theme.gap

    Body {
        text: root.title
        Layout.fillWidth: true
    }
    TextButton {
        id: button
        text: root.choice.names[root.choice.current] ?? ""
        glyph: "chevron-down"
        widest: 200
        implicitHeight: 26
        horizontalPadding: 10
        Accessible.name: `${root.title}: ${text}`
        onClicked: menu.open()

        ActionMenu {
            id: menu
            x: button.width - width
            y: button.height + 4

            Repeater {
                model: root.choice.names

                ActionItem {
                    required property string modelData
                    required property int index
                    text: modelData
                    glyph: index === root.choice.current ? "check2" : ""
                    onTriggered: {
                        menu.close();
                        root.choice.choose(index);
                    }
                }
            }
        }
    }
}
