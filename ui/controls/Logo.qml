import QtQuick

Image {
    required property int size

    source: "qrc:/icons/spillway.svg"
    sourceSize.width: size
    sourceSize.height: size
}
