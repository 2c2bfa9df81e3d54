import QtQuick
import QtQuick.Templates as T
import Spillway

T.Slider {
    id: root

    property color ink: Theme.accent

    // Where the handle's centre is at this value.
    function centreAt(amount: real): real {
        return handle.width / 2 + (width - handle.width) * (amount - from) / Math.max(to - from, stepSize);
    }

    implicitWidth: 160
    implicitHeight: 24
    snapMode: T.Slider.SnapAlways

    background: Item {
        Meter {
            anchors.centerIn: parent
            width: root.width - root.handle.width
            share: root.visualPosition
            ink: root.ink
        }
    }
    handle: Rectangle {
        x: root.visualPosition * (root.width - width)
        y: (root.height - height) / 2
        z: 1
        width: 16
        height: 16
        radius: width / 2
        color: root.pressed || root.visualFocus ? root.ink : Theme.raised
        border.color: root.visualFocus ? Theme.text : root.ink
        border.width: 2
    }
}
