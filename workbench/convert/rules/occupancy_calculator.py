from workbench.convert.rule import Unit, rule


@rule("occupancy-calculator", "safe")
def occupancy_calculator(unit: Unit) -> None:
    """Replaces `cuda_occupancy.h` with a support header that has the same calls.

    ## Why
    ROCm has no such header, and NVIDIA's knows only NVIDIA's GPUs. The support header works out
    how many blocks fit from the limits on threads, registers and shared memory that HIP gives for
    the device. The sizes that it suggests can always be launched, but they differ from CUDA's.

    ## Example
    ```diff
    -#include <cuda_occupancy.h>
    +#include "cuda_compat/occupancy.h"
    ```
    """
