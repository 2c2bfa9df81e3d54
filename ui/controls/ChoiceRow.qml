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
    property string hint
    property int menuWidth: 200

    spacing: Theme.gap

    ColumnLayout {
        spacing: 2

        Body {
            text: root.title
            Layout.fillWidth: true
        }
        Caption {
            visible: text !== ""
            text: root.hint
            wrapMode: Text.Wrap
            Layout.fillWidth: true
            Layout.maximumWidth: 420
        }
    }
    TextButton {
        id: button
        objectName: root.title + " choice"
        text: root.choice.names[root.choice.current] ?? ""
        glyph: "chevron-down"
        widest: 200
        implicitHeight: 26
        horizontalPadding: 10
        Accessible.name: `${root.title}: ${text}`
        onClicked: menu.open()

        ActionMenu {
            id: menu
            preferredWidth: root.menuWidth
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
