import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

GridLayout {
    id: root

    required property Monitor monitor
    required property bool hasVram

    columns: 2
    rowSpacing: Theme.gap
    columnSpacing: Theme.gap

    GaugeCard {
        title: "Tokens/s"
        gauge: root.monitor.speed
        aside: root.monitor.tokensPerPass
        ink: Theme.text
        Layout.columnSpan: root.hasVram ? 1 : 2
    }
    GaugeCard {
        title: root.hasVram ? "VRAM" : "RAM"
        gauge: root.hasVram ? root.monitor.vram : root.monitor.ram
        ink: root.hasVram ? Theme.vram : Theme.ram
    }
    GaugeCard {
        visible: root.hasVram
        title: root.monitor.uploadTitle
        gauge: root.monitor.upload
        ink: Theme.ram
    }
    GaugeCard {
        title: "Disk"
        gauge: root.monitor.disk
        ink: Theme.disk
    }
}
