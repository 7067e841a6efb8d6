// For a parse only.
#include "cusparse.h"
