pragma ComponentBehavior: Bound
import QtQuick
import Spillway
import Spillway.App

// One cell for each layer, in reading order. A layer that is about to move is drawn hollow, and
// one with experts fills as they are cached.
Item {
    id: root

    required property Placement placement
    required property color cacheInk
    readonly property int rows: Math.max(1, Math.ceil(placement.layerCount / 20))
    readonly property int columns: Math.max(1, Math.ceil(placement.layerCount / rows))
    readonly property int gap: 2
    readonly property real pitch: (width + gap) / columns
    readonly property int rowPitch: rows > 2 ? 14 : 18

    implicitHeight: rows * rowPitch - gap
    Accessible.role: Accessible.Graphic
    Accessible.name: "Map of the layers"

    Repeater {
        model: root.placement.layers

        Rectangle {
            id: cell

            required property int index
            required property int tier
            required property bool moves
            required property real cached
            readonly property int column: index % root.columns

            x: Math.round(column * root.pitch)
            y: Math.floor(index / root.columns) * root.rowPitch
            width: Math.round((column + 1) * root.pitch) - x - root.gap
            height: root.rowPitch - root.gap
            radius: 3
            color: moves ? "transparent" : Theme.tierColor(tier)
            border.color: Theme.tierColor(tier)
            border.width: moves ? 2 : 0

            Rectangle {
                anchors.bottom: parent.bottom
                width: cell.width
                height: Math.round(cell.height * cell.cached)
                radius: Math.min(cell.radius, height / 2)
                color: root.cacheInk
            }
        }
    }
}
