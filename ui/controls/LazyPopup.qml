import QtQuick
import QtQuick.Templates as T

// Builds a popup when it is first needed, which keeps the start and long lists quick.
// Qt 6.4's Loader cannot build a bound component.
Item {
    required property Component content
    property T.Popup popup

    function build(): void {
        if (!popup)
            popup = content.createObject(this) as T.Popup;
    }

    function open(): void {
        build();
        popup.open();
    }
}
