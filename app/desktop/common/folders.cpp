#include "desktop/common/folders.h"

#include <QDir>
#include <QStandardPaths>

namespace spillway::desktop {

QString config_folder() {
    return QStandardPaths::writableLocation(QStandardPaths::GenericConfigLocation) + "/spillway";
}

QString data_folder() {
    return QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/spillway";
}

QString models_folder() {
    return data_folder() + "/models";
}

QString state_folder() {
    // QStandardPaths knows this one only from Qt 6.7.
    const QString state = qEnvironmentVariable("XDG_STATE_HOME");
    return (state.startsWith('/') ? state : QDir::homePath() + "/.local/state") + "/spillway";
}

}  // namespace spillway::desktop
