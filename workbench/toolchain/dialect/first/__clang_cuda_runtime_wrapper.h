// Clang reads more headers than nvcc before a file's first line, and these names stand in them. A
// build may define any of them, as with -DN=256.
#pragma push_macro("N")
#pragma push_macro("V")
#pragma push_macro("X")
#pragma push_macro("Y")
#pragma push_macro("k")
#undef N
#undef V
#undef X
#undef Y
#undef k

#include_next <__clang_cuda_runtime_wrapper.h>

#pragma pop_macro("N")
#pragma pop_macro("V")
#pragma pop_macro("X")
#pragma pop_macro("Y")
#pragma pop_macro("k")
