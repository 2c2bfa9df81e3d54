import QtQuick

// Makes the wheel move a view by a fixed step, without the inertia of a flick.
Item {
    id: root

    required property Flickable view

    signal scrolled

    function scrollBy(pixels: real): void {
        const top = view.originY - view.topMargin;
        const bottom = view.originY + view.contentHeight + view.bottomMargin - view.height;
        view.contentY = Math.round(Math.max(top, Math.min(bottom, view.contentY + pixels)));
        scrolled();
    }

    parent: view
    anchors.fill: parent

    WheelHandler {
        acceptedDevices: PointerDevice.Mouse | PointerDevice.TouchPad
        onWheel: event => root.scrollBy(-(event.pixelDelta.y || event.angleDelta.y * 0.8))
    }
}
