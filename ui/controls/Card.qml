import QtQuick
import QtQuick.Layouts
import Spillway

// A framed column.
Rectangle {
    id: root

    default property alias items: column.data
    property alias spacing: column.spacing
    property int padding: Theme.wideGap

    implicitHeight: column.implicitHeight + 2 * padding
    color: Theme.card
    radius: Theme.cardRadius
    border.color: Theme.line

    ColumnLayout {
        id: column
        x: root.padding
        y: root.padding
        width: root.width - 2 * root.padding
        spacing: Theme.gap
    }
}
