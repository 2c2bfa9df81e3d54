import QtQuick
import Spillway
import Spillway.App

ColumnRow {
    id: root

    required property App app
    required property string html
    required property string language
    required property bool first
    required property bool last

    selectable: code
    implicitHeight: box.height + (last ? 14 : 0)

    JoinedBox {
        id: box
        x: root.columnX
        width: root.columnWidth
        height: code.height
        first: root.first
        last: root.last
        ink: Theme.well
        radius: Theme.radius + 2

        Selectable {
            id: code
            width: box.width
            padding: 14
            topPadding: root.first ? 36 : 0
            bottomPadding: root.last ? 12 : 0
            textFormat: TextEdit.RichText
            text: Theme.richTextStyle + root.html
            font.family: Theme.monoFamily
            font.preferShaping: false
            font.pixelSize: Theme.baseSize
        }
        Caption {
            visible: root.first
            x: 14
            y: 11
            width: box.width - 60
            text: root.language || "text"
        }
        IconButton {
            visible: root.first
            x: box.width - width - 5
            y: 5
            glyph: "clipboard"
            text: "Copy the code"
            small: true
            onClicked: root.app.copy(root.app.conversation.codeFrom(root.index))
        }
    }
}
