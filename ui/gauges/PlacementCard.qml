import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

Card {
    id: root

    required property Placement placement
    required property bool hasVram

    RowLayout {
        Heading {
            text: "Resident layers"
        }
        Body {
            text: root.placement.moving ? "moving…" : `${root.placement.resident} of ${root.placement.layerCount}`
            color: Theme.muted
            Layout.fillWidth: true
        }
        TextButton {
            objectName: "autoPlacement"
            text: "Auto"
            Accessible.description: "Keeps as many layers resident as fit"
            implicitHeight: 24
            horizontalPadding: 10
            highlighted: root.placement.automatic
            onClicked: root.placement.commitAuto()
        }
    }
    LayerMap {
        placement: root.placement
        Layout.fillWidth: true
    }
    RowLayout {
        spacing: 12

        Legend {
            visible: root.hasVram
            ink: Theme.vram
            text: `VRAM ${root.placement.inVram}`
        }
        Legend {
            ink: Theme.ram
            text: `RAM ${root.placement.layerCount - root.placement.inVram - root.placement.onDisk}`
        }
        Legend {
            ink: Theme.disk
            text: `Disk ${root.placement.onDisk}`
        }
    }
    LayerSlider {
        placement: root.placement
        ink: root.hasVram ? Theme.vram : Theme.ram
        Layout.fillWidth: true
    }
    RowLayout {
        Caption {
            text: "Predicted without a draft"
            Layout.fillWidth: true
        }
        Body {
            text: root.placement.prediction
        }
    }
    Note {
        objectName: "refusal"
        text: root.placement.refusal
        alarming: true
    }
}
