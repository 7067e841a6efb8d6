import re

from workbench.analysis.nodes import CASTS, Node, Type
from workbench.convert.language.vectors import VECTORS
from workbench.convert.rule import Report, Results, Unit, report, rule
from workbench.toolchain.commands import ALIASING_AS_NVCC


@rule("type-punning", "report", reads=("cuda",))
def type_punning(unit: Unit) -> Results:
    """Says that a port which reads memory as another type needs `-fno-strict-aliasing`.

    ## Why
    nvcc lets a kernel store an `int4` and load the `half`s in it. Clang takes pointers to two types
    to be apart, so it may move the load before the store, or drop the store. `workbench compile`,
    `workbench build` and the simulator always have the flag. When a folder with such a cast is
    converted, its build files get it. For a single file, add it to your own build.

    Each file gets one finding. It is only a note for a cast in host code, and for one from bytes
    or `void*`.

    ## Example
    ```cpp
    __device__ void clear(float* row) { *reinterpret_cast<int4*>(row) = make_int4(0, 0, 0, 0); }
    ```
    gets a warning.
    """
    casts = (node for node in unit.cuda.of(*CASTS) if node.name in ("BitCast", "LValueBitCast"))
    found = filter(None, map(_finding, casts))
    best_last = sorted(found, key=lambda one: (one.severity == "warning", -one.span.start))
    yield from {one.span.file: one for one in best_last}.values()


def _finding(cast: Node) -> Report | None:
    operand, function = cast.children[-1].bare, cast.function
    stored, read = (_element(one.type.element or one.type) for one in (operand, cast))
    on_device = bool(function and {"device", "global"} & function.flags)
    is_apart = on_device if _is_bytes(stored) else stored.size and _differ(stored, read)
    if not (cast.span and is_apart and read.size) or _is_bytes(read) or _is_seen_through(cast):
        return None
    message = (
        f"this takes {'bytes' if _is_bytes(stored) else stored.name} for {read.name}, and HIP's "
        f"compiler keeps such accesses in order only with {ALIASING_AS_NVCC}; build with that"
    )
    return report(cast.span, "warning" if on_device and not _is_bytes(stored) else "note", message)


def _element(type_: Type) -> Type:
    return _element(type_.element) if type_.kind == "array" and type_.element else type_


def _is_bytes(type_: Type) -> bool:
    return type_.name == "void" or (type_.is_integer and type_.size == 1)


def _differ(first: Type, second: Type) -> bool:
    """Signed and unsigned count as one, and so do a vector and its element."""
    names = {re.sub(r"^(?:unsigned |u)| ", "", one.name) for one in (first, second)}
    return len(names) > 1 and not any(name in VECTORS and name[:-1] in names for name in names)


def _is_seen_through(cast: Node) -> bool:
    """The compiler knows that `*(int*)&x` is `x`, and atomic functions ignore types."""
    operand, user = cast.children[-1].bare, cast.wrapped.parent
    named = operand.children[0].bare if operand.name == "&" else operand
    is_variable = named.kind == "DeclRefExpr" and named.type.is_arithmetic
    return is_variable or bool(user and user.name.startswith("atomic"))
