import QtQuick
import Spillway

TextEdit {
    readOnly: true
    selectByMouse: true
    textFormat: TextEdit.PlainText
    wrapMode: TextEdit.Wrap
    color: Theme.text
    selectionColor: Theme.selection
    selectedTextColor: Theme.text
    font.family: Theme.family
    font.pixelSize: Theme.readingSize
    Accessible.role: Accessible.StaticText
    Accessible.name: text ? getText(0, length) : ""
}
