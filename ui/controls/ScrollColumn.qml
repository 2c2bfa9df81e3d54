import QtQuick
import QtQuick.Controls.Basic
import QtQuick.Layouts
import Spillway

// A column that scrolls when it is taller than its room.
Item {
    id: root

    default property alias items: column.data
    property alias spacing: column.spacing

    implicitHeight: view.contentHeight

    Flickable {
        id: view
        anchors.fill: parent
        contentHeight: column.implicitHeight + Theme.margin
        boundsBehavior: Flickable.StopAtBounds
        clip: true
        ScrollBar.vertical: ThinScrollBar {}

        ColumnLayout {
            id: column
            x: Theme.margin
            width: root.width - 2 * Theme.margin
            spacing: Theme.gap
        }
        WheelScroll {
            view: view
        }
    }
}
