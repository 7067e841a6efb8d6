import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from workbench.analysis.nodes import CALLS, Node, Type
from workbench.analysis.program import Passes
from workbench.convert.language.vectors import VECTORS
from workbench.convert.names import hip_name
from workbench.convert.rule import Results, Unit, report, rule
from workbench.source.tokens import Span

_RECORDS = ("CXXRecordDecl", "RecordDecl", "ClassTemplateSpecializationDecl")
_OUTPUT = re.compile(r"\w*printf|operator<<|f?(?:read|write)|to_string")
_NUMBER = re.compile(r"__(?:half|nv_bfloat|nv_fp)")

_Measures = dict[tuple[Span, Span | None], dict[tuple[int, int], Node]]
"""By place: a node for each size and alignment, or value, that its instances have."""


@rule("type-layout", "report")
def type_layout(unit: Unit) -> Results:
    """Finds types whose size or alignment differs between CUDA and HIP.

    ## Why
    Such a struct compiles on both sides, but no longer fits stored data, or code that counts its
    bytes. The rule compares the layout of each of your types, and the value of each `sizeof` and
    `alignof`. A struct that changes is an error. It is only a note if the cause is an object of the
    API, such as a `cudaDeviceProp` or a `curandState`, whose size is no program's concern. Such a
    size is an error where it is printed, stored or compared with a number.

    ## Example
    ```cpp
    struct Body { int id; double4 place; };
    ```
    gets an error in HIP from another tool: it has 48 bytes in CUDA, and 64 in HIP.
    """
    for where, old, new in _changed(unit, _RECORDS):
        objects = list(_library_objects(old.type))
        names = (name for one in objects for name in (one.name, *one.aliases))
        if not objects or any(map(hip_name, names)):
            message = (
                f"{old.type.name or 'this type'} has {_layout(old.type)} in CUDA, but "
                f"{_layout(new.type)} in HIP; stored data and counted offsets do not carry over"
            )
            yield report(old.token or where, "note" if objects else "error", message)
    for where, old, new in _changed(unit, ("UnaryExprOrTypeTraitExpr", "OffsetOfExpr")):
        if _is_shown(old):
            message = f"this is {old.value} in CUDA, but {new.value} in HIP"
            yield report(where, "error", f"{message}, and the program depends on the number")


def _changed(unit: Unit, kinds: tuple[str, ...]) -> Iterator[tuple[Span, Node, Node]]:
    in_cuda = _measures(unit.cuda, kinds)
    for place, ported in _measures(unit.hip, kinds).items():
        original = in_cuda.get(place, {})
        gone, come = original.keys() - ported.keys(), ported.keys() - original.keys()
        if gone and come:
            yield place[0], original[min(gone)], ported[min(come)]


def _measures(passes: Passes, kinds: tuple[str, ...]) -> _Measures:
    found: _Measures = defaultdict(dict)
    for node in passes.of(*kinds):
        measure = (node.type.size, node.type.alignment) if node.value is None else (node.value, 0)
        if node.span and measure[0] and "implicit" not in node.flags:
            found[node.span, node.spelled][measure] = node
    return found


def _layout(type_: Type) -> str:
    return f"{type_.size} bytes, aligned to {type_.alignment}"


def _library_objects(type_: Type) -> Iterator[Type]:
    """The parts whose layout is their library's own business, such as CUB's storage."""
    parts: Sequence[Type | int | None] = type_.arguments if type_.scope == "std" else ()
    if type_.kind == "array":
        parts = [type_.element]
    elif record := type_.declaration:
        parts = [one.type for one in record.children if one.kind in ("FieldDecl", "BaseClass")]
    elif type_.kind in ("class", "union") and type_.scope != "std":
        yield from () if type_.name in VECTORS or _NUMBER.match(type_.name) else (type_,)
    elif type_.is_named("cufftHandle"):
        yield type_
    yield from (one for part in parts if isinstance(part, Type) for one in _library_objects(part))


def _is_shown(size: Node) -> bool:
    """Whether the number is printed, stored, or compared with a literal."""
    for user in size.ancestors():
        if user.kind in CALLS:
            return bool(_OUTPUT.fullmatch(user.name))
        if user.name in ("==", "!=") and user.value is not None:
            return any(one.bare.kind == "IntegerLiteral" for one in user.children)
    return False
