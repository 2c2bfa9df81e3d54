import QtQuick
import Spillway

Body {
    font.weight: Font.DemiBold
    Accessible.role: Accessible.Heading
}
