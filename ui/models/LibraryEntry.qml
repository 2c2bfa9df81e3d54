import QtQuick
import QtQuick.Layouts
import QtQuick.Templates as T
import Spillway
import Spillway.App

T.Button {
    id: root

    required property Library library
    required property int index
    required property string name
    required property string path
    required property string summary
    required property string fit
    required property int tier
    required property bool current
    required property bool remembered
    // False for the loaded model too, while a remote one is in use.
    property bool answering: false

    implicitHeight: 58
    leftPadding: 12
    rightPadding: 6
    hoverEnabled: true
    Accessible.name: text
    text: name
    Accessible.description: `${summary}, ${fit}`
    Keys.onReturnPressed: clicked()
    Keys.onEnterPressed: clicked()

    background: Highlight {
        button: root
        selected: root.answering
    }
    contentItem: RowLayout {
        spacing: Theme.gap

        ColumnLayout {
            spacing: 3

            RowLayout {
                spacing: Theme.gap

                Heading {
                    text: root.name
                    Layout.maximumWidth: 230
                }
                Caption {
                    text: root.summary
                    Layout.fillWidth: true
                }
            }
            Caption {
                text: root.path
                elide: Text.ElideMiddle
                Layout.fillWidth: true
            }
        }
        Dot {
            visible: root.fit !== ""
            color: Theme.tierColor(root.tier)
            Layout.leftMargin: Theme.gap
        }
        Caption {
            text: root.fit
        }
        IconButton {
            glyph: root.current ? "check2" : "x-lg"
            text: root.current ? "Loaded" : "Forget this model; the file stays"
            small: true
            enabled: root.remembered && !root.current
            opacity: root.remembered ? 1 : 0
            onClicked: root.library.forget(root.index)
        }
    }
}
