import Spillway.App

Icon {
    required property int size

    name: "spillway"
    implicitWidth: size
    implicitHeight: size
}
