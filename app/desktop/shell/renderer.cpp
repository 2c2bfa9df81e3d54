#include "desktop/shell/renderer.h"

#include <QFileInfo>
#include <QQuickWindow>

namespace spillway::desktop {

void choose_renderer() {
    for (const char* choice : {"QT_QUICK_BACKEND", "QSG_RHI_BACKEND"}) {
        if (qEnvironmentVariableIsSet(choice)) return;
    }
    // Those of the open drivers, of NVIDIA's, and of Windows' subsystem for Linux.
    for (const char* device : {"/dev/dri/renderD128", "/dev/nvidiactl", "/dev/dxg"}) {
        if (QFileInfo::exists(device)) return;
    }
    QQuickWindow::setGraphicsApi(QSGRendererInterface::Software);
}

}  // namespace spillway::desktop
