// Where the window keeps its files, by the XDG conventions. A folder may not exist yet.
#pragma once

#include <QString>

namespace spillway::desktop {

QString config_folder();
QString data_folder();
/// Of the models that Spillway downloads.
QString models_folder();
QString state_folder();

}  // namespace spillway::desktop
