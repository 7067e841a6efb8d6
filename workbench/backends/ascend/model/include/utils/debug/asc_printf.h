// Device printf without its namespace.
#pragma once

#include "ascend_model/debug.h"

using AscendC::printf;
