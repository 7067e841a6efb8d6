from collections.abc import Iterator

from workbench.convert.conditions import probed_header
from workbench.convert.headers import HIP_RUNTIME, hip_header
from workbench.convert.rule import Result, replace, require, rule
from workbench.convert.tokens import SourceFile, Span
from workbench.convert.unit import Unit

_DEVICE_WORDS = ("__global__", "__device__", "__constant__", "__shared__")


@rule("includes", "safe", reads=("cuda", "hip"))
def includes(unit: Unit) -> Iterator[Result]:
    """Replaces CUDA's headers with ROCm's, and adds the runtime that nvcc includes unasked.

    ## Why

    nvcc reads `cuda_runtime.h` before the first line of every `.cu` file. HIP's compiler does not,
    so `hip/hip_runtime.h` is added, ahead of your own macros and headers. A header of your own that
    shares its name with one of CUDA's stays yours.

    ## Example

    ```cpp
    #include <cublas_v2.h>
    ```

    becomes

    ```cpp
    #include <hip/hip_runtime.h>
    #include <hipblas/hipblas.h>
    ```
    """
    for file in unit.files:
        yield from _replace_headers(unit, file)
    for probed in filter(None, map(probed_header, unit.named("__has_include"))):
        if header := hip_header(probed.text[1:-1]):
            yield replace(probed, f"<{header}>", reason=f"{header} takes the place of this header.")
    if unit.language == "cuda" and _is_for_nvcc(unit.main):
        yield require(unit.main, HIP_RUNTIME, reason="nvcc includes its runtime unasked.")


def _replace_headers(unit: Unit, file: SourceFile) -> Iterator[Result]:
    has_runtime = False
    for directive in file.directives:
        is_external = directive.header and directive not in unit.sources.included
        header = hip_header(directive.header or "") if is_external else None
        if not header:
            continue
        line = Span(file, directive.hash.start, directive.end)
        is_bare = file.line_text(directive.hash.line) == directive.span.text
        if header == HIP_RUNTIME and has_runtime and is_bare:
            yield replace(line, reason=f"{header}, included above, has all of {directive.header}.")
        else:
            reason = f"{header} takes the place of {directive.header}."
            yield replace(directive.tokens[0], f"<{header}>", reason=reason, priority=-1)
        if header == "hip/hip_gl_interop.h":
            yield require(file, HIP_RUNTIME, reason=f"{header} needs the runtime first.")
        has_runtime |= header == HIP_RUNTIME and not directive.branch


def _is_for_nvcc(file: SourceFile) -> bool:
    if file.suffix in (".cu", ".cuh"):
        return bool(file.tokens)
    if file.suffix in (".h", ".hpp", ".hxx", ".inl"):  # Plain C++ may define the words away.
        return any(not token.directive and not token.branch for token in file.named("__global__"))
    words = (token for token in file.named(*_DEVICE_WORDS) if not token.directive)
    return any(not token.branch for token in words) or "<<<" in (t.text for t in file.tokens)
