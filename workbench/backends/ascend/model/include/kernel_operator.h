// The CPU model of Ascend C's basic calls on dav-2201.
#pragma once

#include "ascend_model/arithmetic.h"
#include "ascend_model/cast.h"
#include "ascend_model/copy.h"
#include "ascend_model/cores.h"
#include "ascend_model/cube.h"
#include "ascend_model/debug.h"
#include "ascend_model/library.h"
#include "ascend_model/pipe.h"
#include "ascend_model/reduce.h"
#include "ascend_model/select.h"
