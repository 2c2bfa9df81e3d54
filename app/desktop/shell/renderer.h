#pragma once

namespace spillway::desktop {

/// Without a graphics device, OpenGL is emulated, and redraws the whole window on the cores that
/// the model needs. This picks Qt's own rasteriser there, unless the user has chosen a back end.
void choose_renderer();

}  // namespace spillway::desktop
