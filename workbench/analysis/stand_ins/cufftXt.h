// For a parse only.
#include "cufft.h"
