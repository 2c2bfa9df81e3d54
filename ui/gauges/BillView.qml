pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

// What the plan takes from one kind of memory, against what there is for it.
ColumnLayout {
    id: root

    required property string title
    required property Bill bill
    required property color ink
    property bool itemised: true

    function partColor(index: int): color {
        const isDraft = index === 4;
        return Qt.alpha(bill.overBudget ? Theme.danger : isDraft ? Theme.draft : ink, [1, 0.7, 0.48, 0.3, 1][index]);
    }

    spacing: 6

    RowLayout {
        Heading {
            text: root.title
            Layout.fillWidth: true
        }
        Caption {
            text: root.bill.summary
            color: root.bill.overBudget ? Theme.danger : Theme.muted
        }
    }
    Rectangle {
        id: bar
        implicitHeight: 6
        color: Theme.line
        Layout.fillWidth: true

        Row {
            Repeater {
                model: root.bill.parts

                Rectangle {
                    required property int index
                    required property real share
                    width: share * bar.width
                    height: bar.height
                    color: root.partColor(index)
                }
            }
        }
    }
    GridLayout {
        visible: root.itemised
        columns: 2
        rowSpacing: 3
        columnSpacing: 12

        Repeater {
            model: root.bill.parts

            RowLayout {
                id: part

                required property int index
                required property string name
                required property string size

                spacing: 0
                Layout.preferredWidth: 1

                Legend {
                    ink: root.partColor(part.index)
                    text: part.name
                }
                Caption {
                    text: part.size
                    color: Theme.text
                    horizontalAlignment: Text.AlignRight
                    Layout.fillWidth: true
                }
            }
        }
    }
}
