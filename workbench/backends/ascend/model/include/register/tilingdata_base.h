// Of the vendor's tiling records, the model has that of a matmul.
#pragma once

#include "ascend_model/matmul_tiling.h"
