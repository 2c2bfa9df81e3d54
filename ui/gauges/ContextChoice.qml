pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

RowLayout {
    id: root

    required property ModelSession session

    function describe(tokens: real): string {
        return tokens.toLocaleString(Qt.locale("en"), "f", 0) + " tokens";
    }

    Heading {
        text: "Context"
        Layout.fillWidth: true
    }
    TextButton {
        id: button
        text: root.describe(root.session.contextTokens)
        glyph: "chevron-down"
        implicitHeight: 26
        horizontalPadding: 10
        Accessible.description: "Changing the context loads the model again"
        onClicked: menu.open()

        ActionMenu {
            id: menu
            y: button.height + 4

            Repeater {
                model: root.session.contextChoices

                ActionItem {
                    required property string modelData
                    readonly property int tokens: Number(modelData)
                    text: root.describe(tokens)
                    glyph: tokens === root.session.contextTokens ? "check2" : ""
                    onTriggered: {
                        menu.close();
                        root.session.setContext(tokens);
                    }
                }
            }
        }
    }
}
