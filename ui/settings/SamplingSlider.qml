import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

RowLayout {
    id: root

    required property ChatOptions options
    required property int index
    required property string name
    required property string hint
    required property real amount
    required property real least
    required property real most
    required property real step

    spacing: Theme.gap

    Titled {
        title: root.name
        detail: root.hint
    }
    Track {
        from: root.least
        to: root.most
        stepSize: root.step
        value: root.amount
        Accessible.name: root.name
        onMoved: root.options.setSampling(root.index, value)
    }
    Body {
        text: root.amount.toFixed(root.step < 1 ? 2 : 0)
        horizontalAlignment: Text.AlignRight
        Layout.preferredWidth: 32
    }
}
