import Spillway

Body {
    color: Theme.muted
    font.pixelSize: Theme.smallSize
}
