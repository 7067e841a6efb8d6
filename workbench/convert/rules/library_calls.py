import re
from collections.abc import Iterator
from dataclasses import replace

from workbench.convert.language.library_enums import enumeration_faults
from workbench.convert.language.library_handles import data_faults, handle_faults, texture_faults
from workbench.convert.language.results import is_compiled
from workbench.convert.rule import Result, report, rule
from workbench.convert.unit import Unit

_IN_USE = re.compile(
    r"(?:cu|hip)(?:blas|sparse|solver\w*|fft)Handle(?:_t)?|(?:cu|hip)blas(?!Status)\w+_t|rocblas_\w+"
    r"|hipblas(?:Double)?Complex|(?:cu|hip)rand(?:Generator_t|RngType_t|_init|State\w*)"
    r"|cudaDeviceAttr|CUdevice_attribute|hipDeviceAttribute_t|(?:cu|hip)fftPlan\w+"
    r"|(?:cuda|hip)(?:Texture|Surface)Object_t"
)
_FAULTS = (enumeration_faults, handle_faults, texture_faults, data_faults)
_PER_THREAD = "CUDA_API_PER_THREAD_DEFAULT_STREAM"


@rule("library-calls", "report")
def library_calls(unit: Unit) -> Iterator[Result]:
    """Finds library calls whose enums, layouts, handles or streams differ from CUDA's.

    ## Why
    ROCm's libraries have CUDA's names, but not always its values and types. Most of these faults
    compile. In CUDA, the rule looks at what the conversion leaves.

    | Kind | What is reported |
    |---|---|
    | Enums | A number cast to an enumeration with other values; one used as a number |
    | Layouts | A data type as `GemmEx`'s compute type; types gone in ROCm 7; stored random states |
    | Handles | One library's handle passed to another; an FFT plan or texture used as an integer |
    | Streams | A handle left on the null stream after non-blocking work; CUDA's per-thread macro |
    | Results | Pseudo-random generators, whose sequences differ |

    ## Example
    ```cpp
    hipblasOperation_t op = static_cast<hipblasOperation_t>(transposed);
    ```
    is reported, since `HIPBLAS_OP_N` is 111 and not 0.
    """
    if unit.language == "hip" and not unit.has(f"HIP{_PER_THREAD[4:]}"):
        for token in unit.named(_PER_THREAD)[:1]:
            message = "HIP ignores this macro, so all host threads share one default stream"
            yield report(token, "warning", f"{message}; define HIP{_PER_THREAD[4:]} instead")
    if not any(map(_IN_USE.fullmatch, unit.names)):
        return
    port = unit.port() if unit.language == "cuda" else None
    hip = port.unit if port else unit
    for found in (found for faults in _FAULTS for found in faults(hip)):
        if is_compiled(hip, found.span.tokens[0]):
            yield replace(found, span=port.to_source(found.span)) if port else found
