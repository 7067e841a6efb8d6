from workbench.convert.rule import Results, Unit, report, rule
from workbench.convert.warps.checks import ON_WIDE_WAVES


@rule("wmma", "safe")
def wmma(unit: Unit) -> Results:
    """Gives `nvcuda::wmma` a form that runs on every target, and on its matrix unit if it has one.

    Only the include changes. The support header has CUDA's shapes and types (half, bf16, tf32,
    double, 8-bit, 4-bit and 1-bit), and each lane holds the same elements as on sm_80.
    Floating-point sums may differ in their last bits, since each matrix unit rounds in its own way.

    ## Why
    AMD's matrix units have other shapes and layouts, and are missing from some targets. rocWMMA
    looks like `wmma`, but its fragments span a whole wavefront, so it does not fit a kernel that
    gives a tile to each 32 threads. [Tensor cores](../matrix.md) has more.

    ## Example
    ```diff
    -#include <mma.h>
    +#include "cuda_compat/wmma.h"
    ```
    """
    message = "warpSize is 64 on {targets}, but a wmma fragment still belongs to 32 lanes"
    when = ON_WIDE_WAVES._replace(off=("logical-warps",))
    for token in unit.code_uses("warpSize") if unit.has("nvcuda") else ():
        yield report(token, "warning", f"{message}; enable logical-warps", when=when)
