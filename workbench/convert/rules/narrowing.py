from workbench.analysis.nodes import CONSTRUCTIONS, Node
from workbench.convert.language.faults import let_pass
from workbench.convert.language.vectors import is_hip_vector
from workbench.convert.rule import BOTH, Results, Unit, mend, rule, wrap


@rule("narrowing", "safe", reads=BOTH)
def narrowing(unit: Unit) -> Results:
    """Casts values that narrow in a brace initialiser.

    ## Why
    nvcc warns when `{...}` converts a variable to a type that may not hold it; clang rejects it.
    The cast is the conversion that nvcc made. Where the type to cast to differs between the
    instances of a template, a pragma lets it pass instead.

    ## Example
    ```diff
     int blocks = n / 256;
    -dim3 grid = {blocks, 1, 1};
    +dim3 grid = {static_cast<unsigned>(blocks), 1, 1};
    ```
    """
    found = (*unit.passes.errors, *unit.passes.warnings)
    values = {one.subject: one for one in found if one.group.startswith("c++11-narrowing")}
    left = dict(values)
    for holder in unit.passes.of("InitListExpr", *CONSTRUCTIONS) if values else ():
        for value in holder.children:
            if is_hip_vector(holder.type):  # Those cast.
                left.pop(value.spelled, None)
            elif (where := value.spelled) and where in values and _has_one_type(unit, value):
                left.pop(where, None)
                target = value.type.name.replace("unsigned int", "unsigned")
                reason = f"Clang does not narrow this value to {target} in braces."
                change = wrap(where, f"static_cast<{target}>", reason)
                yield mend(unit, change, where, "Add a cast.")
    yield from let_pass(unit, left.values())


def _has_one_type(unit: Unit, value: Node) -> bool:
    """Whether it is converted, and to the same type wherever its template or macro puts it."""
    is_converted = value.kind == "ImplicitCastExpr" and value.type.is_arithmetic
    copies = unit.passes.spelling(value.bare.kind, value.bare)
    return is_converted and all(copy.wrapped.type.name == value.type.name for copy in copies)
