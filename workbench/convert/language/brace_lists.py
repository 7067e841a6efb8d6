"""Initialiser lists whose type tokens do not show. They decide whether a parse is worth while."""

from collections.abc import Collection, Iterator

from workbench.convert.declarations import may_declare
from workbench.convert.unit import Unit
from workbench.source.syntax import enclosing, function_at
from workbench.source.tokens import Token

_LONGEST_HEAD = 60


def lists_that_may_hold(unit: Unit, types: Collection[str]) -> list[Token]:
    """The opening braces of the outermost lists that may initialise one of `types`.

    Their statement names such a type, a struct that holds one, or a variable or function that is
    declared with either.
    """
    braces = (token for file in unit.files for token in file.partners.values() if token.text == "{")
    lists = [brace for brace in braces if not brace.directive and _is_outermost_list(brace)]
    names = _leading_to(unit, types) if lists else set()
    return [
        brace
        for brace in lists
        if any(token.text in names and not may_declare(token) for token in _lead(brace))
        and not unit.is_likely_inactive(brace)
    ]


def _is_list(brace: Token) -> bool:
    last = brace.partner or brace
    while last.text == "}":
        last = last.previous
    return brace.text == "{" and last.text not in (";", "{")


def _is_outermost_list(brace: Token) -> bool:
    return _is_list(brace) and not ((outer := enclosing(brace)) and _is_list(outer))


def _lead(brace: Token) -> Iterator[Token]:
    """What comes before the list in its statement, and the type that a `return` gives it."""
    if brace.previous.text == "return" and (function := function_at(brace)):
        yield from (token for token in function.head.tokens if token.start < function.name.start)
    token = brace.previous
    for _ in range(_LONGEST_HEAD):
        if token.text == "}" and token.partner and _is_list(token.partner):
            token = token.partner
        elif token.text in ("", ";", "{", "}"):
            return
        yield token
        token = token.previous


def _leading_to(unit: Unit, types: Collection[str]) -> set[str]:
    holders, declared = set(types), set[str]()
    pending = [name for name in types if name in unit.names]
    while pending:
        name = pending.pop()
        for token in (token for file in unit.all_files for token in file.named(name)):
            outer, statement = enclosing(token), list(_rest_of_statement(token))
            declared.update(found.text for found in statement if may_declare(found))
            if outer and outer.text == "(":
                declared.add(outer.previous.text)
            for holder in _types_made_of(token, outer, statement):
                if holder.kind == "name" and holder.text not in holders:
                    holders.add(holder.text)
                    pending.append(holder.text)
    return holders | declared


def _rest_of_statement(token: Token) -> Iterator[Token]:
    outer = enclosing(token)
    ends = ("", ";", "{", ")", "," if outer and outer.text == "(" else "")
    for _ in range(_LONGEST_HEAD):
        token = token.next
        if token.text in ("(", "[") or (token.text == "{" and _is_list(token)):
            token = token.partner or token
        elif token.text in ends:
            return
        elif token.kind == "name":
            yield token


def _types_made_of(type_name: Token, outer: Token | None, rest: list[Token]) -> Iterator[Token]:
    """The alias that `type_name` helps to define, or the struct in which it declares a field."""
    for token in _lead(type_name):
        if token.text == "typedef":
            yield from rest
        elif token.text == "using":
            yield token.next
    if outer and outer.text == "{" and outer.partner and not function_at(type_name):
        for token in _lead(outer):
            if token.text in ("struct", "class", "union"):
                yield from (token.next, outer.previous, outer.partner.next)
