from workbench.convert.prologue import is_one_source
from workbench.convert.rule import BOTH, Results, Unit, report, rule


@rule("one-source", "opt-in", reads=BOTH)
def one_source(unit: Unit) -> Results:
    """Writes one source for both vendors, which nvcc reads exactly as it read the original.

    ## Why
    A project that supports both vendors wants one copy of its code. With this rule the file keeps
    CUDA's names, and a block at its top defines them as ROCm's when it is built as HIP. Lines that
    need more than a rename are kept in both forms, under `#ifdef __HIP_PLATFORM_AMD__`. So nvcc
    sees the same tokens as before, apart from `__LINE__`, and needs no support header.

    Converting the result again changes nothing. To use more of CUDA in it later, add the names to
    the block, or convert the original again.

    ## Example
    ```diff
    +// This file builds both as CUDA and as HIP.
    +#if defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)
    +#include <hip/hip_runtime.h>
    +#define cudaDeviceSynchronize hipDeviceSynchronize
    +#define cudaError_t hipError_t
    +#endif
     cudaError_t finish() { return cudaDeviceSynchronize(); }
    ```
    """
    # The work is done in both_vendors.py, on the changes of all the other rules.
    if not unit.is_cuda and not is_one_source(unit.main):
        message = "this file is HIP already, so nvcc cannot build it; convert the CUDA original"
        yield report(unit.start, "warning", message)
