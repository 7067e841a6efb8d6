import re

from workbench.convert.prologue import BEFORE_OTHER_INSERTIONS, is_at_file_scope, leading_runtime
from workbench.convert.rule import BOTH, Results, Unit, insert_line, replace, require, rule
from workbench.libraries.headers import HIP_RUNTIME, hip_header
from workbench.source.syntax import call_at
from workbench.source.tokens import Directive, SourceFile, Span, span

_GL_INTEROP = "hip/hip_gl_interop.h"
_DEVICE_WORDS = ("__global__", "__device__", "__constant__", "__shared__")
_OF_THE_RUNTIME = re.compile(r"cuda[A-Z]\w+|dim3|threadIdx|blockIdx|__syncthreads|atomic[A-Z]\w+")
_UNASKED = "nvcc includes its runtime unasked."


@rule("includes", "safe", reads=BOTH)
def includes(unit: Unit) -> Results:
    """Replaces CUDA's headers with ROCm's, and adds the runtime that nvcc includes unasked.

    ## Why
    nvcc reads `cuda_runtime.h` before the first line of every `.cu` file. HIP's compiler does not,
    so `hip/hip_runtime.h` is added, ahead of your own macros and headers. A file that uses the
    runtime only under `#ifdef __CUDACC__` gets it there. A header of your own that shares its name
    with one of CUDA's stays yours. Where several of CUDA's headers have the same counterpart, a
    file includes it once.

    ## Example
    ```diff
    -#include <cublas_v2.h>
    +#include <hip/hip_runtime.h>
    +#include <hipblas/hipblas.h>
    ```
    """
    for file in unit.files:
        yield from _replace_headers(unit, file)
        yield from _runtime_for_nvcc_branch(unit, file)
    for call in filter(None, map(call_at, unit.named("__has_include"))):
        probed = span(call.opening.next, call.closing.previous)
        if header := hip_header(probed.text[1:-1]):
            yield replace(probed, f"<{header}>", reason=f"{header} takes the place of this header.")


def _replace_headers(unit: Unit, file: SourceFile) -> Results:
    external = [one for one in file.directives if one.header and one not in unit.sources.included]
    present: set[tuple[str | None, Directive | None]] = set()
    is_unasked = file is unit.main and unit.is_cuda and _is_for_nvcc(file)
    if is_unasked or any(hip_header(one.header or "") == _GL_INTEROP for one in external):
        reason = _UNASKED if is_unasked else f"{_GL_INTEROP} needs the runtime first."
        yield require(file, HIP_RUNTIME, reason)
        if not leading_runtime(file, unit.sources):
            present.add((HIP_RUNTIME, None))
    for directive in external:
        header = hip_header(directive.header or "")
        if header and any((header, one) in present for one in (*directive.hash.branches, None)):
            reason = f"{header}, included above, has all of {directive.header}."
            yield replace(_with_its_line(directive), reason=reason)
        elif header:
            reason = f"{header} takes the place of {directive.header}."
            yield replace(directive.tokens[0], f"<{header}>", reason=reason, priority=-1)
        present.add((header or directive.header, directive.branch))


def _runtime_for_nvcc_branch(unit: Unit, file: SourceFile) -> Results:
    """A file that plain C++ reads too may use the runtime under `#ifdef __CUDACC__`."""
    has_runtime = any(hip_header(one.header or "") == HIP_RUNTIME for one in file.directives)
    if not unit.is_cuda or has_runtime or _is_for_nvcc(file):
        return
    for test in file.named("__CUDACC__", "__NVCC__"):
        branch = test.directive
        if not branch or branch.name not in ("if", "ifdef", "elif"):
            continue
        is_negated = "!" in (test.previous.previous.text, test.previous.previous.previous.text)
        if is_negated or any(token.text == "||" for token in branch.tokens):
            continue
        users = file.named(*filter(_OF_THE_RUNTIME.fullmatch, file.names))
        is_needed = any(not one.directive and branch in one.branches for one in users)
        if is_needed and is_at_file_scope(branch.hash, unit.sources):
            line = f"#include <{HIP_RUNTIME}>"
            yield insert_line(file, branch.end, line, _UNASKED, BEFORE_OTHER_INSERTIONS + 1)
            return


def _with_its_line(directive: Directive) -> Span:
    """A comment on the line stays."""
    file, where = directive.hash.file, directive.span
    line = file.line_text(directive.hash.line)
    if line.strip() == where.text:
        return Span(file, file.line_starts[directive.hash.line - 1], directive.end)
    rest = file.text[where.end : directive.end]
    return Span(file, where.start, directive.end - len(rest.lstrip(" \t")))


def _is_for_nvcc(file: SourceFile) -> bool:
    if file.suffix in (".cu", ".cuh"):
        return bool(file.tokens)
    if file.suffix in (".h", ".hpp", ".hxx", ".inl"):  # Plain C++ may define the words away.
        return any(not token.directive and not token.branch for token in file.named("__global__"))
    words = (token for token in file.named(*_DEVICE_WORDS) if not token.directive)
    return any(not token.branch for token in words) or "<<<" in (t.text for t in file.tokens)
