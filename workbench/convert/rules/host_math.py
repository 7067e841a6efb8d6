from collections.abc import Iterator

from workbench.convert.language.results import is_device_only, is_nvcc_source
from workbench.convert.rule import Result, require, rule
from workbench.convert.unit import Unit
from workbench.source.syntax import function_at
from workbench.source.tokens import Token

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
    for file in unit.files if is_nvcc_source(unit) else ():
        for token in list(filter(_is_host_call, file.named(*_NAMES)))[:1]:
            reason = f"HIP has {token.text} only on the device."
            yield require(file, "cuda_compat/host_math.h", reason=reason)


def _is_host_call(token: Token) -> bool:
    function = function_at(token)
    is_call = token.next.text == "(" and token.previous.text not in (".", "->")
    return is_call and not is_device_only(token) and not (function and function.name is token)
