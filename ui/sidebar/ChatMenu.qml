import QtQuick
import Spillway
import Spillway.App

ActionMenu {
    id: root

    required property ChatList chats
    required property int row
    required property bool pinned

    signal renameWanted

    ActionItem {
        glyph: "pencil"
        text: "Rename"
        onTriggered: {
            // The menu gives the focus back as it closes.
            root.close();
            root.renameWanted();
        }
    }
    ActionItem {
        glyph: "pin-angle"
        text: root.pinned ? "Unpin" : "Pin"
        onTriggered: root.chats.togglePin(root.row)
    }
    ActionItem {
        glyph: "box-arrow-up"
        text: "Export…"
        onTriggered: {
            root.close();
            root.chats.beginExport(root.row);
        }
    }
    ActionItem {
        glyph: "trash3"
        text: "Delete"
        destructive: true
        onTriggered: root.chats.remove(root.row)
    }
}
