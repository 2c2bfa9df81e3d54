import QtQuick
import QtQuick.Layouts
import QtQuick.Templates as T
import Spillway
import Spillway.App

T.Button {
    id: root

    required property Remotes remotes
    required property int index
    required property string name
    required property string address
    required property bool current

    implicitHeight: 58
    leftPadding: 12
    rightPadding: 6
    hoverEnabled: true
    text: name
    Accessible.name: text
    Accessible.description: "Remote, at " + address
    Keys.onReturnPressed: clicked()
    Keys.onEnterPressed: clicked()

    background: Highlight {
        button: root
        selected: root.current
    }
    contentItem: RowLayout {
        spacing: Theme.gap

        ColumnLayout {
            spacing: 3

            Heading {
                text: root.name
                elide: Text.ElideMiddle
                Layout.fillWidth: true
            }
            Caption {
                text: root.address
                Layout.fillWidth: true
            }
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
