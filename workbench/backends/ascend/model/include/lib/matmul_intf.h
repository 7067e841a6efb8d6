// The Matmul object.
#pragma once

#include "ascend_model/matmul.h"
