import QtQuick
import QtQuick.Controls.Basic
import QtQuick.Layouts
import QtQuick.Templates as T
import Spillway

// A dialog over the whole window.
Popup {
    id: root

    required property string title
    default property alias items: column.items

    parent: T.Overlay.overlay
    anchors.centerIn: parent
    width: 600
    height: Math.min(implicitHeight, parent ? parent.height - 3 * Theme.margin : implicitHeight)
    padding: Theme.gap
    modal: true
    focus: true

    T.Overlay.modal: Rectangle {
        color: Theme.shade
    }
    background: Rectangle {
        color: Theme.canvas
        radius: Theme.largeRadius
        border.color: Theme.line
    }

    contentData: ColumnLayout {
        anchors.fill: parent
        spacing: 0
        Accessible.role: Accessible.Dialog
        Accessible.name: root.title

        RowLayout {
            Layout.margins: Theme.gap
            Layout.leftMargin: Theme.margin

            Heading {
                text: root.title
                font.pixelSize: Theme.readingSize
                Layout.fillWidth: true
            }
            IconButton {
                glyph: "x-lg"
                text: "Close"
                small: true
                onClicked: root.close()
            }
        }
        ScrollColumn {
            id: column
            Layout.fillWidth: true
            Layout.fillHeight: true
        }
    }
}
