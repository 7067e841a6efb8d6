// The half of the device that is the same for both vendors. As one unit, it reads PyTorch's headers
// once.
#include "cpu_call.cpp"
#include "hooks.cpp"
#include "operators.cpp"
#include "recurrent.cpp"
