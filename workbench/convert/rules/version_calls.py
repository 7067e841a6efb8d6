from workbench.convert import facts
from workbench.convert.rule import Results, Unit, When, rule, supply
from workbench.source.tokens import span

_LIBRARIES = facts.table("version_calls")
_REASON = "ROCm's version has another encoding, so tests of it would take other branches."


@rule("version-calls", "safe")
def version_calls(unit: Unit) -> Results:
    """Keeps the answers of `cudaRuntimeGetVersion` and its kin as CUDA gives them.

    ## Why
    CUDA 12.9 says 12090, and ROCm 7.2 says about 70200000. A program that divides by 1000, or
    compares with `CUDART_VERSION`, would go another way. The port gives the version of the toolkit
    that it was made against, as the [`version-macros`](version-macros.md) rule does. To print
    ROCm's own version, call `hipRuntimeGetVersion`.

    ## Example
    ```diff
    -auto status = cudaRuntimeGetVersion(&version);
    +auto status = cuda_compat::toolkit_version(&version);
    ```
    """
    for call in unit.calls(*_LIBRARIES):
        (success, version), head = _LIBRARIES[call.name.text], span(call.name, call.opening)
        choices = {success: When()}
        if success.startswith("HIPBLAS"):
            choices = {success: When(off=("rocblas",))}
            choices["rocblas_status_success"] = When(on=("rocblas",))
        for status, when in choices.items():
            text = f"library_version({status}, {version}, "
            yield supply(head, text, _REASON, "cuda_compat/version_calls.h", when)
