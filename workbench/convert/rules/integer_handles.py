from collections.abc import Iterator

from workbench.analysis.nodes import CALLS, CASTS, CONSTRUCTIONS, VARIABLES, Node, Type
from workbench.convert.names import cuda_names
from workbench.convert.rule import Change, Results, Unit, replace, rule, wrap
from workbench.source.syntax import call_at
from workbench.source.tokens import Span

_ADDRESS = "CUdeviceptr"
_OBJECTS = ("cudaTextureObject_t", "cudaSurfaceObject_t", "CUtexObject", "CUsurfObject")
_HEADER = "cuda_compat/integer_handles.h"
_INTEGER = "cuda_handle_t"
_REASON = "This handle is an integer in CUDA, and a pointer in HIP."
_HOLDERS = ("DeclRefExpr", "MemberExpr", "ArraySubscriptExpr", "UnaryOperator", *CALLS, *CASTS)
_OPERATIONS = ("BinaryOperator", "CompoundAssignOperator", "UnaryOperator")
_AFTER_ARGUMENT = (">", ">>", ",", ")")
_ANY_TYPE = ("=", ",", "&&", "||", "!")


@rule("integer-handles", "safe", triggers={_ADDRESS, *_OBJECTS})
def integer_handles(unit: Unit) -> Results:
    """Keeps arithmetic on the handles that are integers in CUDA and pointers in HIP.

    ## Why
    `CUdeviceptr` is an integer, so programs add to it, mask it and keep it in containers of
    numbers. `hipDeviceptr_t` is `void *`, which allows none of that. In a program that does more
    than pass its device pointers along, they stay integers, and are cast where HIP takes one. That
    also holds where a local header names the type, so that all files agree on it.

    Texture and surface objects become HIP's pointers, and are cast where their bits are taken apart
    or put together.

    ## Example
    ```diff
    -void clear_half(CUdeviceptr base, size_t n) { cuMemsetD8(base + n / 2, 0, n / 2); }
    +void clear_half(cuda_handle_t base, size_t n) {
    +  hipMemsetD8((hipDeviceptr_t)(base + n / 2), 0, n / 2);
    +}
    ```
    """
    names = unit.uses(_ADDRESS)
    # All files that share a header must agree, and a template's argument loses its name.
    is_shared = any(name.file is not unit.main for name in names)
    is_argument = any(n.previous.text in "<(," and n.next.text in _AFTER_ARGUMENT for n in names)
    if is_shared or is_argument or any(_casts(unit, (_ADDRESS,), at_library=False)):
        yield from (replace(name, _INTEGER, reason=_REASON, needs=[_HEADER]) for name in names)
        yield from _casts(unit, (_ADDRESS,), at_library=True)
    yield from _casts(unit, _OBJECTS, at_library=False)


def _casts(unit: Unit, handles: tuple[str, ...], *, at_library: bool) -> Iterator[Change]:
    """Where a value passes between what is a pointer in the port and what is an integer."""

    def pointer(node: Node, declaration: Node | None) -> str | None:
        """The type that `node` has in the port, if that is or points to a handle of HIP's."""
        if at_library and not (declaration and "library" in declaration.flags):
            return None
        return _in_hip(node.type.referred, handles, at_library)

    for whole in unit.cuda.nodes if unit.has(*handles) or at_library else ():
        if not (whole.type.is_integer or at_library) or whole.wrapped is not whole:
            continue
        value, slot = whole.bare, _slot(whole)
        has = pointer(value, value.target) if value.kind in _HOLDERS else None
        wants = slot and pointer(slot, slot if slot.kind.endswith("Decl") else slot.target)
        if not (has or wants) or not (where := whole.spelled):
            continue
        if wants and not has and value.value != 0:
            where = _in_macro(unit, whole) or where
            is_plain = whole.unconverted.type.kind in ("unsigned", "pointer")
            cast, needs = (f"({wants})", []) if is_plain else (f"({wants})({_INTEGER})", [_HEADER])
            yield wrap(where, cast, _REASON, *needs)
        elif has and not wants and _is_number(whole, slot):
            yield _as_integer(whole, where, handles)


def _in_macro(unit: Unit, argument: Node) -> Span | None:
    """The parameter in a macro's body, where the macro puts its argument in other places too."""
    call, value = argument.parent, argument.unconverted
    name = call.spelled.first if call and call.kind == "CallExpr" and call.spelled else None
    if not call or not name or not name.directive or len(unit.cuda.spelling(value.kind, value)) < 2:
        return None
    written = call_at(name)
    is_whole = written and len(written.arguments) == len(call.arguments)
    return written.arguments[call.arguments.index(argument)] if written and is_whole else None


def _as_integer(value: Node, where: Span, handles: tuple[str, ...]) -> Change:
    names = [token for token in where.tokens if token.text in handles]
    if value.bare.kind in CASTS and names:  # It need not become a pointer at all.
        return replace(names[0], _INTEGER, reason=_REASON, needs=[_HEADER])
    is_changed = value is value.bare and (value.parent or value).kind in _OPERATIONS[1:]
    cast = "(*(cuda_aliased_handle_t *)&" if is_changed else f"(({_INTEGER})"
    return replace(where, cast, where, ")", reason=_REASON, needs=[_HEADER])


def _in_hip(type_: Type, handles: tuple[str, ...], indirect: bool) -> str | None:
    if indirect and type_.kind == "pointer" and type_.element:
        return (inner := _in_hip(type_.element, handles, False)) and f"{inner} *"
    return next((cuda_names()[name] for name in handles if name in type_.aliases), None)


def _slot(value: Node) -> Node | None:
    """The variable, parameter, field or function whose type `value` must have."""
    user = value.parent
    if not user or user.kind in VARIABLES:
        return user
    if user.kind == "ReturnStmt":
        return user.function
    if user.kind == "CXXCtorInitializer":
        return user.target
    if user.kind == "BinaryOperator" and user.name == "=" and value is user.children[1]:
        return user.children[0].bare
    if value.role == "argument" and user.target and user.kind in (*CALLS, *CONSTRUCTIONS):
        parameters = user.target.parameters
        is_member = user.kind == "CXXOperatorCallExpr" and "member" in user.target.flags
        index = user.arguments.index(value) - is_member
        return parameters[index] if 0 <= index < len(parameters) else None
    return None


def _is_number(value: Node, slot: Node | None) -> bool:
    """Whether the place of `value` needs an integer."""
    user = value.parent or value
    if slot:  # A template's parameter takes a pointer as well.
        is_generic = slot.parent and slot.parent.flags >= {"instance", "specialized"}
        return slot.type.is_arithmetic and not (is_generic and _ADDRESS not in value.type.aliases)
    if user.kind in CASTS:
        return user.type.is_arithmetic or user.kind == "CXXStaticCastExpr"
    if user.name in ("==", "!=") or user.kind == "ConditionalOperator":
        others = [one for one in user.children[-2:] if one.value != 0]
        return value in others and len({tuple(one.bare.type.aliases) for one in others}) > 1
    is_address = user.kind == "UnaryOperator" and user.name == "&"
    return user.kind in _OPERATIONS and user.name not in _ANY_TYPE and not is_address
