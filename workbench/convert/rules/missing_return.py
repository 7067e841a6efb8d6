from collections import defaultdict

from workbench.analysis.nodes import FUNCTIONS, Type
from workbench.convert.language.vectors import VECTORS
from workbench.convert.rule import BOTH, Results, Unit, after, before, fault, mend, replace, rule

_REASON = "nvcc returns from a function that gives no value, and clang deletes that path."
_HALVES = ("__half", "__half2", "__nv_bfloat16", "__nv_bfloat162", "Half", "BFloat16")


@rule("missing-return", "safe", reads=BOTH)
def missing_return(unit: Unit) -> Results:
    """Returns a value where a function forgets to.

    ## Why
    With nvcc such a function returns, and all is well if its caller drops the value. Clang takes
    that path to be one that never runs, so a kernel that calls the function can become empty.
    A number, a vector or a pointer is returned as zero. For another type, the line gets a warning.
    In the simulator, a port that reaches the end of such a function stops with a `trap`.

    ## Example
    ```diff
    -__device__ int store(int* out) { *out = 1; }
    +__device__ int store(int* out) { *out = 1; return {}; }
    ```
    """
    found = (*unit.passes.warnings, *unit.passes.errors)
    kinds = ("return-type", "return-mismatch")
    places = {one.spelled.first: None for one in found if one.spelled and one.group in kinds}
    results = defaultdict(list)
    for node in unit.passes.of(*FUNCTIONS, "ReturnStmt") if places else ():
        is_return = node.kind == "ReturnStmt"
        text, function = (node, node.function) if is_return else (node.child("body"), node)
        if text and text.spelled and function and "dependent" not in function.flags:
            results[text.spelled.tokens[0 if is_return else -1]].append(function.type)
    for token in places:
        types = results[token]
        if types and all(map(_has_zero, types)):
            if token.text == "return":
                change = replace(after(token), " {}", reason=_REASON)
            elif token.previous.line == token.line or token.directive:
                change = replace(before(token), "return {}; ", reason=_REASON)
            else:
                indent = token.file.text[token.file.line_starts[token.line - 1] : token.start]
                indent = "" if indent.strip() else indent
                change = replace(before(token), f"  return {{}};\n{indent}", reason=_REASON)
            yield mend(unit, change, token, "Return a value.", severity="warning")
        elif token.text == "}":
            yield fault(token, f"{_REASON} Return a value, if the end can be reached.", "warning")


def _has_zero(type_: Type) -> bool:
    is_librarys = not type_.declaration and type_.name in (*VECTORS, *_HALVES)
    return type_.is_arithmetic or type_.kind in ("pointer", "enum") or is_librarys
