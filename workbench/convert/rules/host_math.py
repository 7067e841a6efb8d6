from collections.abc import Iterator

from workbench.convert.language.results import is_device_only, is_nvcc_source
from workbench.convert.rule import Result, require, rule
from workbench.convert.rules._usage import calls
from workbench.convert.unit import Unit

_FUNCTIONS = ("rsqrt", "rcbrt", "normcdf", "normcdfinv", "sinpi", "cospi", "erfinv", "erfcinv")
_NAMES = (*_FUNCTIONS, *(f"{name}f" for name in _FUNCTIONS))


@rule("host-math", "safe", triggers=_NAMES)
def host_math(unit: Unit) -> Iterator[Result]:
    """Supplies `rsqrtf` and its kin to host code.

    ## Why
    CUDA has `rsqrt`, `rcbrt`, `sinpi`, `cospi`, `normcdf`, `normcdfinv`, `erfinv` and `erfcinv` on
    the host too. HIP has them only on the device, so a call from host code does not compile.
    `cuda_compat/host_math.h` adds them. Their last bit may differ from NVIDIA's.

    ## Example
    ```cpp
    __host__ __device__ float inverse_length(float squared) { return rsqrtf(squared); }
    ```
    stays as it is, and its file includes `cuda_compat/host_math.h`.
    """
    for call in calls(unit, *_NAMES) if is_nvcc_source(unit) else ():
        if not is_device_only(unit, call.name):
            reason = f"HIP has {call.name.text} only on the device."
            yield require(call.name.file, "cuda_compat/host_math.h", reason=reason)
