from workbench.analysis.nodes import CONSTRUCTIONS, Node
from workbench.analysis.parsing import NARROWING
from workbench.convert.language.vectors import is_hip_vector
from workbench.convert.rule import BOTH, Results, Unit, mend, rule, wrap


@rule("narrowing", "safe", reads=BOTH)
def narrowing(unit: Unit) -> Results:
    """Casts values that narrow in a brace initialiser.

    ## Why
    nvcc warns when `{...}` converts a variable to a type that may not hold it; clang rejects it.
    The cast is the conversion that nvcc made. Where the type to cast to differs between the
    instances of a template, the line gets an error instead.

    ## Example
    ```diff
     int blocks = n / 256;
    -dim3 grid = {blocks, 1, 1};
    +dim3 grid = {static_cast<unsigned>(blocks), 1, 1};
    ```
    """
    values = {error.subject for error in unit.passes.errors if error.group.startswith(NARROWING)}
    for holder in unit.passes.of("InitListExpr", *CONSTRUCTIONS) if values else ():
        for value in holder.children if not is_hip_vector(holder.type) else ():  # Those cast.
            if (where := value.spelled) and where in values and _has_one_type(unit, value):
                target = value.type.name.replace("unsigned int", "unsigned")
                reason = f"Clang does not narrow this value to {target} in braces."
                change = wrap(where, f"static_cast<{target}>", reason)
                yield mend(unit, change, where, "Add a cast.")


def _has_one_type(unit: Unit, value: Node) -> bool:
    """Whether it is converted, and to the same type wherever its template or macro puts it."""
    is_converted = value.kind == "ImplicitCastExpr" and value.type.is_arithmetic
    copies = unit.passes.spelling(value.bare.kind, value.bare)
    return is_converted and all(copy.wrapped.type.name == value.type.name for copy in copies)
