#pragma once

#include "program.h"

namespace retarget {

void prepare_device_launches(Program& program);

}  // namespace retarget
