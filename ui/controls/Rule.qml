import QtQuick
import QtQuick.Layouts
import Spillway

// The line between two sections of a column.
Rectangle {
    implicitHeight: 1
    color: Theme.line
    Layout.fillWidth: true
    Layout.topMargin: Theme.gap
    Layout.bottomMargin: Theme.gap
}
