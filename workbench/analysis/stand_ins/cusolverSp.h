// For a parse only.
#include "cusolverDn.h"
#include "cusparse.h"
