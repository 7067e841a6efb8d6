from workbench.convert import facts
from workbench.convert.rule import Results, Unit, require, rule


@rule("fp8", "safe")
def fp8(unit: Unit) -> Results:
    """Keeps NVIDIA's fp8 types and encodings on every target.

    ## Why
    On gfx942, HIP has only the FNUZ variants of E4M3 and E5M2. The same byte is half the number
    there, and the largest E4M3 value is 240, not 448, so stored weights change their meaning.
    `cuda_compat/fp8.h` has CUDA's types and conversions under their own names, in software. For
    the speed of the hardware's conversions, move to `hip/hip_fp8.h` and convert the stored data.

    ## Example
    ```diff
    -#include <cuda_fp8.h>
    +#include "cuda_compat/fp8.h"
    ```
    """
    if all(one.header != "cuda_fp8.h" for one in unit.directives):  # A library may include it.
        reason = "HIP's fp8 types have other encodings on gfx942; this header keeps NVIDIA's."
        for token in unit.uses(*facts.groups("fp8")):
            yield require(token, "cuda_compat/fp8.h", reason)
