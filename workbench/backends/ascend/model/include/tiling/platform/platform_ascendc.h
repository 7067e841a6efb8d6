// What host code can ask about the chip, under the header's other name.
#pragma once

#include "platform/platform_ascendc.h"
