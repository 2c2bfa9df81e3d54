import QtQuick

Rectangle {
    implicitWidth: 8
    implicitHeight: 8
    radius: width / 2
}
