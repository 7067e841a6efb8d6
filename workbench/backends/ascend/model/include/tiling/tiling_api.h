// The host's tiling of a matmul.
#pragma once

#include "ascend_model/matmul_tiling.h"
