// The Matmul object, under the header's other name.
#pragma once

#include "ascend_model/matmul.h"
