#pragma once

#include <QString>

#include "spillway/types.h"

namespace spillway::desktop {

/// One sentence on what limits the speed, and what would help.
QString speed_advice(const DeviceInfo& device, const Plan& plan, const Telemetry& telemetry);

}  // namespace spillway::desktop
