from workbench.convert import facts
from workbench.convert.names import hip_name
from workbench.convert.rule import Results, Unit, require, rule
from workbench.libraries.headers import HIP_HEADERS
from workbench.libraries.table import library_of_name

_IMPLIED = facts.table("implied_headers")


@rule("implied-headers", "safe")
def implied_headers(unit: Unit) -> Results:
    """Includes the libraries that one of CUDA's headers brings along, and its counterpart does not.

    ## Why
    `cusolverDn.h` and `cublasLt.h` declare cuBLAS's calls too, and `cusolverSp.h` also cuSPARSE's.
    ROCm's headers have only a few of those libraries' types. A program that uses more of them gets
    their headers.

    ## Example
    ```diff
    -#include <cusolverDn.h>
    -cublasHandle_t handle;
    +#include <hipblas/hipblas.h>
    +#include <hipsolver/hipsolver.h>
    +hipblasHandle_t handle;
    ```
    """
    directives = unit.includes(*_IMPLIED)
    names = filter(_needs_header, unit.names) if directives else ()
    used = {header for name in names if (one := library_of_name(name)) for header in one.headers}
    for directive in directives:
        file = directive.hash.file
        present = {HIP_HEADERS.get(one.header or "") for one in file.directives}
        for header in _IMPLIED[directive.header or ""]:
            if header in used and HIP_HEADERS[header] not in present:
                reason = f"{directive.header} includes {header}, and its counterpart does not."
                yield require(file, HIP_HEADERS[header], reason)


def _needs_header(name: str) -> bool:
    """The statuses and the options of BLAS are shared by all of ROCm's libraries."""
    is_shared = name.startswith("CUBLAS_") or (name.startswith("cublas") and name.endswith("_t"))
    return bool(hip_name(name)) and (not is_shared or name == "cublasHandle_t")
