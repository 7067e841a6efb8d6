from workbench.convert.rule import BOTH, Results, Unit, replace, rule
from workbench.libraries.headers import GUARDS


@rule("include-guards", "safe", reads=BOTH, triggers=GUARDS)
def include_guards(unit: Unit) -> Results:
    """Makes tests of CUDA's include guards test ROCm's.

    ## Why
    Helper headers often offer a function only if the header that it needs has been included, and
    tell so by that header's guard. In a port the guard is undefined, and the function silently
    disappears.

    HIP has one header for the runtime and the driver. So the driver's guard, `__cuda_cuda_h__`,
    changes only if your files include `cuda.h`.

    ## Example
    ```diff
    -#ifdef __DRIVER_TYPES_H__
    -const char *describe(cudaError_t status);
    +#ifdef HIP_INCLUDE_HIP_HIP_RUNTIME_API_H
    +const char *describe(hipError_t status);
     #endif
    ```
    """
    for token in unit.named(*GUARDS):
        is_test = token.directive and token.directive.chain
        is_wanted = token.text != "__cuda_cuda_h__" or bool(unit.includes("cuda.h", "cudaGL.h"))
        if is_test and is_wanted and token.text not in unit.macros:
            guard = GUARDS[token.text]
            yield replace(token, guard, reason=f"ROCm's header defines {guard}, not {token.text}.")
