import re

from workbench.convert import facts
from workbench.convert.names import hip_name
from workbench.convert.rule import Results, Unit, When, replace, report, rule
from workbench.source.syntax import call_at
from workbench.source.tokens import span

_HEADER = "cuda_compat/blas_without_handles.h"
_HELPERS = facts.table("without_handles")
_ROUTINE = re.compile(r"cublas(?!Status)[SDCZI][a-z][a-z\d]+")
_REASON = "hipBLAS has only the later API of cuBLAS, which takes a handle."
_ON_HIPBLAS = When(off=("rocblas",), on=("blas-without-handles",))


@rule("blas-without-handles", "safe")
def blas_without_handles(unit: Unit) -> Results:
    """Moves the first API of cuBLAS, that of `cublas.h`, to hipBLAS.

    ## Why
    Its routines take no handle, take letters for options and factors by value, and return their
    results. hipBLAS has only the later form. A support header keeps one handle, and adapts each
    call. `trmm`, which has one more matrix in the later form, and a routine that is not called
    directly get an error. So does this API under the rule `rocblas`.

    ## Example
    ```diff
    -#include <cublas.h>
    -float length = cublasSnrm2(n, x, 1);
    +#include <hipblas/hipblas.h>
    +float length = cuda_compat::blas::call(hipblasSnrm2, n, x, 1);
    ```
    """
    if not unit.includes("cublas.h") or unit.has("cublasHandle_t"):
        return
    routines = (name for name in unit.names if _ROUTINE.fullmatch(name) and hip_name(name))
    for token in unit.uses(*sorted({*routines, *_HELPERS})):
        call, name = call_at(token), token.text
        if name in _HELPERS:
            new = f"cuda_compat::blas::{_HELPERS[name]}"
            yield replace(token, new, reason=_REASON, needs=[_HEADER], when=_ON_HIPBLAS)
            continue
        is_adapted = call and not name.endswith("trmm")
        if call and is_adapted:
            where, new = span(token, call.opening), f"cuda_compat::blas::call({hip_name(name)}, "
            yield replace(where, new, reason=_REASON, needs=[_HEADER], when=_ON_HIPBLAS)
        if unit.is_compiled(token):
            message = f"this {name} takes no handle, and ROCm's does; use the form in cublas_v2.h"
            yield report(token, "error", message, when=When(on=("rocblas",) * bool(is_adapted)))
