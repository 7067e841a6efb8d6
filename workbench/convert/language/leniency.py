"""Signs, in tokens, of code that only nvcc accepts. They decide whether a parse is worth while."""

from workbench.convert.unit import Unit
from workbench.source.syntax import Function, enclosing, function_at, functions
from workbench.source.tokens import SourceFile, Token

_SPACES = frozenset({"__host__", "__device__", "__global__"})


def may_need_repairs(unit: Unit) -> bool:
    return any(
        _has_stray_unroll(file)
        or any(map(_is_sized_extern, file.named("__shared__")))
        or any(map(_initialises_in_case, file.named("case")))
        or any(_disagrees(unit, function) for function in functions(file))
        for file in unit.files
    )


def _has_stray_unroll(file: SourceFile) -> bool:
    for token in file.named("unroll"):
        if not token.directive or token.directive.name != "pragma":
            continue
        after = token.directive.tokens[-1].index + 1
        following = file.tokens[after : after + 1]
        is_loop = following and following[0].text in ("for", "while", "do", "#")
        if not is_loop or token.next.text in ("0", "-") or token.next.next.text == "0":
            return True
    return False


def _is_sized_extern(shared: Token) -> bool:
    if "extern" not in (shared.previous.text, shared.next.text):
        return False
    token = shared
    while token.text not in ("", ";", "["):
        token = token.next
    return token.text == "[" and token.next.text != "]"


def _initialises_in_case(label: Token) -> bool:
    """Whether `type name = ` stands directly under this label, in device code."""
    function = function_at(label)
    token = label.next
    while function and function.on_device and token.text not in ("", "case", "default", "}"):
        before = token.previous
        is_typed = before.previous.kind == "name" and before.previous.text != "else"
        is_pointer = before.previous.text in ("*", "&") and before.previous.previous.kind == "name"
        if token.text == "=" and before.kind == "name" and (is_typed or is_pointer):
            return True
        token = ((token.text in ("(", "{") and token.partner) or token).next
    return False


def _disagrees(unit: Unit, function: Function) -> bool:
    """Whether a declaration with this name has other qualifiers, or it names its own class."""
    name = function.name
    if name.text == "operator" or function.is_kernel:
        return False
    brace = enclosing(name)
    if name.previous.text == "::" and brace and brace.previous.text == name.previous.previous.text:
        return True
    own = _qualifiers(unit, name)
    is_special = [token.text for token in function.head.tokens[:3]] == ["template", "<", ">"]
    for file in unit.all_files:
        for other in file.names.get(name.text, ())[:40]:
            holder = None if other.directive else function_at(other)
            is_declared = not holder or (is_special and holder.name is other)
            is_function = is_declared and not other.directive and other.next.text == "("
            if is_function and _qualifiers(unit, other) != own:
                return True
    return False


def _qualifiers(unit: Unit, name: Token) -> set[str]:
    found, token = set[str](), name.previous
    while token.text not in ("", ";", "{", "}"):
        bodies = (macro.body for macro in unit.macros.get(token.text, ()))
        found |= _SPACES & {token.text, *(word.text for body in bodies for word in body)}
        token = token.previous
    return found
