from collections.abc import Iterator

from workbench.convert.rule import Result, report, rule
from workbench.convert.unit import Unit
from workbench.source.syntax import Function, enclosing, functions

_WORD = "cutlass"


@rule("cutlass-name", "report")
def cutlass_name(unit: Unit) -> Iterator[Result]:
    """Notes kernels that NVIDIA's compiler treats differently because of their name.

    ## Why
    ptxas 12.6 to 13.0 makes other machine code for a kernel whose mangled name contains `cutlass`,
    in lower case. The name of a namespace or of a parameter's type counts too. AMD's compiler does
    nothing of the kind, so timings that rest on the effect do not carry over.

    ## Example
    ```cpp
    __global__ void cutlass_attention(const float* q, const float* k, float* out) { ... }
    ```
    gets a note.
    """
    for file in unit.files:
        for function in functions(file) if _WORD in file.text else ():
            if function.is_kernel and any(_WORD in part for part in _in_mangled_name(function)):
                yield report(
                    function.name,
                    "note",
                    f"NVIDIA's ptxas compiles {function.name.text} differently because its mangled "
                    f"name contains '{_WORD}'; on {{targets}} the name has no effect, so measure "
                    "the port afresh",
                )


def _in_mangled_name(kernel: Function) -> Iterator[str]:
    yield kernel.name.text
    if any(token.kind == "string" for token in kernel.head.tokens):
        return  # With C linkage, the name is all.
    for parameter in kernel.parameters:
        yield from (token.text for token in parameter.tokens[:-1] or parameter.tokens)
    brace = enclosing(kernel.name)
    while brace:
        name = brace.previous
        while name.text not in ("namespace", "", ";", "{", "}"):
            yield name.text
            name = name.previous
        brace = enclosing(brace)
