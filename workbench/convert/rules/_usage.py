"""What several rules ask about the way a name is used."""

from collections.abc import Iterator

from workbench.convert.names.unknown import unknown_constants
from workbench.convert.unit import Unit
from workbench.findings import Severity
from workbench.source.syntax import Call, call_at, enclosing, function_at
from workbench.source.tokens import Span, Token


def free_uses(unit: Unit, *names: str) -> list[Token]:
    """The uses of CUDA's file-scope names: a member of the same name is somebody else's."""
    candidates = (token for token in unit.named(*names) if token.previous.text not in (".", "->"))
    return [token for token in candidates if not unit.is_users(token)]


def undeclared_constants(unit: Unit) -> list[Token]:
    """The uses of constants that are named like CUDA's, and that nothing in sight declares."""
    defined = {define.partition("=")[0] for define in unit.settings.defines}
    uses: list[Token] = []
    for name in unknown_constants(unit.names):
        tokens = [token for file in unit.files for token in file.named(name)]
        if name not in defined and not unit.declares(name) and not any(map(_may_define, tokens)):
            uses += (token for token in unit.named(name) if _is_value(token))
    return uses


def _may_define(token: Token) -> bool:
    """A macro outside functions may declare its argument, and a tested name may come from -D."""
    if token.directive and not token.in_macro_body:
        return True
    opening = enclosing(token)
    is_argument = opening and opening.text == "(" and opening.previous.text.isupper()
    return bool(is_argument) and not function_at(token)


def _is_value(token: Token) -> bool:
    return token.previous.text not in (".", "->", "::", "##") and token.next.text not in ("(", "##")


def calls(unit: Unit, *names: str) -> Iterator[Call]:
    """The calls of these functions of CUDA's, unless a macro supplies several arguments."""
    for call in filter(None, map(call_at, free_uses(unit, *names))):
        if not any(token.text == "__VA_ARGS__" for token in call.span.tokens):
            yield call


def is_of_type(unit: Unit, argument: Span, *types: str) -> bool:
    """Whether the argument names an object of one of these types, or calls what returns one."""
    names = (token for token in argument.tokens if token.kind == "name")
    nodes = (node for token in names for node in unit.passes.at(token))
    return any(node.spelled == argument and node.type.is_named(*types) for node in nodes)


def severity_at(unit: Unit, token: Token) -> Severity | None:
    """How much a fault at `token` matters: not at all if the code is never compiled."""
    return "error" if not unit.is_inactive(token) and _is_expanded(unit, token) else None


def _is_expanded(unit: Unit, token: Token) -> bool:
    """False in a macro that nothing uses."""
    macro = token.directive.macro if token.directive else None
    if not macro:
        return True
    uses = (use for file in unit.files for use in file.named(macro.text))
    return any(not use.directive or use.in_macro_body for use in uses)
