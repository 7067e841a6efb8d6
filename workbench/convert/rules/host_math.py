from workbench.convert import facts
from workbench.convert.rule import Results, Unit, require, rule

_NAMES = facts.expand("{rsqrt,rcbrt,normcdf,normcdfinv,sinpi,cospi,erfinv,erfcinv}{,f}")


@rule("host-math", "safe", triggers=_NAMES)
def host_math(unit: Unit) -> Results:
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
    for call in unit.calls(*_NAMES) if unit.is_for_nvcc else ():
        if not unit.is_device_only(call.name):
            reason = f"HIP has {call.name.text} only on the device."
            yield require(call.name.file, "cuda_compat/host_math.h", reason)
