from workbench.analysis.nodes import Node
from workbench.convert.language.vector_lists import braced, completed
from workbench.convert.language.vectors import VECTORS, is_hip_vector
from workbench.convert.rule import BOTH, Change, Results, Unit, mend, remove, replace, report, rule
from workbench.source.tokens import Token

_ADVICE = "Give each vector its own braces and all its elements, in order."


@rule("vector-initializers", "safe", reads=BOTH)
def vector_initializers(unit: Unit) -> Results:
    """Completes brace initialisers of vector types that name or leave out elements, or lack braces.

    ## Why
    CUDA's `float4` is a plain struct: elements that are left out are zero. HIP's is a class with
    constructors. It rejects `{1, 2}`, `= {0}` and `{.y = 1}`, and `float4 v{1}` sets all four
    elements to 1. For the same reason it cannot be called `struct float4`.

    The rule also covers arguments, assignments, results and the fields of structs, also in
    templates and macros.

    ## Example
    ```diff
    -float4 sum = {0}, up = {.y = 1};
    -int2 corners[2] = {1, 2, 3, 4};
    +float4 sum = {0, 0, 0, 0}, up = {0, 1, 0, 0};
    +int2 corners[2] = {{1, 2}, {3, 4}};
    ```
    """
    for name in unit.uses(*VECTORS):
        tag = name.previous
        if tag.text == "struct" and name.next.text not in ("{", ";", ":"):
            reason = f"HIP's {name.text} is a typedef, not a struct."
            yield mend(unit, remove(tag, reason), tag, "Remove `struct`.")
    for node in unit.cuda.of("InitListExpr"):
        where = node.spelled if "braces" in node.flags and node.type.size else None
        if not where or (brace := where.first).text != "{":
            continue
        if change := _change_for_all(unit, node, brace):
            yield mend(unit, change, brace, _ADVICE)
        elif is_hip_vector(node.type) and brace.next.text == ".":
            yield report(brace, "error", f"HIP's vector types take no designators. {_ADVICE}")


def _change_for_all(unit: Unit, node: Node, brace: Token) -> Change | None:
    """One that suits each instance of the list's template, and each use of its macro."""
    change = _change(node, brace)
    copies = unit.cuda.spelling(node.kind, node) if change else ()
    if all(_change(one, brace) == change for one in copies):
        return change
    if brace.next.text == "0" and brace.next.next is brace.partner:
        return replace(brace.next, reason="An empty list sets any type to zero, also in HIP.")
    return None


def _change(node: Node, brace: Token) -> Change | None:
    return completed(node, brace) if is_hip_vector(node.type) else braced(node)
