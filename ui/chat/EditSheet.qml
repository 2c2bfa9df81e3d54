import QtQuick
import QtQuick.Layouts
import Spillway
import Spillway.App

Sheet {
    id: root

    required property Conversation conversation
    required property int row

    function save(): void {
        if (!saveButton.enabled)
            return;
        conversation.edit(row, editor.text);
        close();
    }

    title: "Edit"
    onOpened: {
        editor.text = conversation.messageText(row);
        editor.edit();
    }

    Card {
        padding: border.width
        Layout.fillWidth: true

        Editor {
            id: editor
            placeholder: "The message"
            submitsOnEnter: true
            textSize: Theme.readingSize
            Layout.fillWidth: true
            Layout.preferredHeight: 220
            onSubmitted: root.save()
        }
    }
    RowLayout {
        Caption {
            text: "The earlier version is kept as a branch."
            Layout.fillWidth: true
        }
        TextButton {
            id: saveButton
            text: "Save"
            primary: true
            enabled: editor.text.trim() !== ""
            onClicked: root.save()
        }
    }
}
