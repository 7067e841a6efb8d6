"""The statements of a function, and the conditions under which each one runs."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from workbench.source.syntax import Function, function_at
from workbench.source.tokens import Span, Token, Where, span

_DEEPEST = 100
"""Statements nested deeper than this are taken as simple ones."""

_MOST_EXITS = 16
_BEFORE_CONDITION = ("", "(", "[", "{", ";", ",", "?", ":", "return", "=", "+=", "-=", "*=", "|=")

Kind = Literal["simple", "block", "if", "loop", "switch", "label"]


@dataclass(eq=False)
class Statement:
    kind: Kind
    first: Token
    last: Token
    condition: Span | None = None
    """That of an `if`, a loop or a `switch`, or the value of a `case`."""
    children: list[Statement] = field(default_factory=list)
    """The contents of a block, the one or two branches of an `if`, or a body."""
    parent: Statement | None = field(default=None, repr=False)
    exits: tuple[Guard, ...] = ()
    """The latest of the early exits that come before it in its block."""
    case: Span | None = None
    """The value of the last label before it in its block."""

    @property
    def span(self) -> Span:
        return span(self.first, self.last)

    @property
    def inner(self) -> list[Statement]:
        """The contents of a block, or else the statement itself."""
        return self.children if self.kind == "block" else [self]

    def ancestors(self) -> Iterator[Statement]:
        """This statement, and then each one around it."""
        statement: Statement | None = self
        while statement:
            yield statement
            statement = statement.parent

    def following(self) -> list[Statement]:
        """The statements that come after this one in its block."""
        if not self.parent or self.parent.kind != "block":
            return []
        return self.parent.children[self.parent.children.index(self) + 1 :]


@dataclass(frozen=True)
class Guard:
    """A statement runs only where `condition` has the truth `holds`, or the value `equals`."""

    condition: Span
    holds: bool
    equals: Span | None = None


def body_of(function: Function) -> Statement:
    bodies = function.body.file.derived.setdefault("statements", {})
    if function.body.start not in bodies:
        opening = function.body.file.token_at(function.body.start)
        assert opening
        bodies[function.body.start] = _parse(opening, function.body.end, 0)
    body: Statement = bodies[function.body.start]
    return body


def statement_at(where: Where) -> Statement | None:
    """The innermost statement that holds `where`. There is none in a macro or outside functions."""
    function = function_at(where)
    if not function or not function.body.contains(where):
        return None
    if isinstance(where, Token) and where.directive:
        return None
    statement = body_of(function)
    while True:
        children = statement.children
        index = bisect_right(children, where.start, key=lambda child: child.first.start) - 1
        if index < 0 or where.end > children[index].last.end:
            return statement
        statement = children[index]


def guards(where: Where) -> list[Guard]:
    """The branches around `where`, and the early exits before it, innermost first."""
    innermost = statement_at(where)
    found = _choices(where, innermost) if innermost and innermost.kind == "simple" else []
    for statement in innermost.ancestors() if innermost else ():
        parent = statement.parent
        if parent and parent.kind == "if" and parent.condition:
            found.append(Guard(parent.condition, statement is parent.children[0]))
        found += statement.exits
        switch = parent.parent if parent else None
        if statement.case and switch and switch.kind == "switch" and switch.condition:
            found.append(Guard(switch.condition, True, statement.case))
    return found


def _choices(where: Where, statement: Statement) -> list[Guard]:
    """The conditions of the `?:` operators that `where` is an arm of."""
    found = []
    for mark in statement.span.tokens if "?" in statement.span.text else ():
        if mark.text == "?" and mark.start < where.start:
            first, colon = mark, _operand_end(mark.next, ":")
            while first.previous.text not in _BEFORE_CONDITION and first is not statement.first:
                first = (
                    first.previous.text in (")", "]") and first.previous.partner
                ) or first.previous
            if first is not mark and where.start < _operand_end(colon.next, ",").start:
                found.append(Guard(span(first, mark.previous), where.start < colon.start))
    return found


def _operand_end(token: Token, stop: str) -> Token:
    while token.text not in (stop, ")", "]", "}", ";", ""):
        token = ((token.text in ("(", "[", "{") and token.partner) or token).next
    return token


def fork_between(first: list[Guard], second: list[Guard]) -> Span | None:
    """Given the guards of two places: the condition that picks one of them for each thread."""
    sides = {guard.condition: guard for guard in first}
    forks = (guard for guard in second if sides.get(guard.condition, guard) != guard)
    return next((guard.condition for guard in forks), None)


def loop_around(where: Where) -> Statement | None:
    statement = statement_at(where)
    loops = (found for found in statement.ancestors() if found.kind == "loop") if statement else ()
    return next(iter(loops), None)


def _leaves(branch: Statement) -> bool:
    return bool(branch.inner) and branch.inner[-1].first.text in ("return", "continue")


def _parse(first: Token, end: int, depth: int) -> Statement:
    """The statement that starts at `first`. Nothing in it lies past the offset `end`."""
    opening = first.next.next if first.next.text == "constexpr" else first.next
    closing = opening.partner if opening.text == "(" else None
    if depth > _DEEPEST:
        statement = _simple(first, end)
    elif first.text == "{" and first.partner:
        statement = _block(first, first.partner, depth)
    elif first.text in ("if", "while", "for", "switch") and closing and closing.end < end:
        statement = _controlled(first, opening, closing, end, depth)
    elif first.text == "do":
        body = _parse(first.next, end, depth + 1)
        opening = body.last.next.next
        closing = opening.partner or body.last
        statement = Statement("loop", first, closing.next, _between(opening, closing), [body])
    elif first.text in ("case", "default"):
        colon = _simple(first, end, stop=":").last
        statement = Statement("label", first, colon, _between(first, colon))
    else:
        statement = _simple(first, end)
    if statement.last.index < first.index:  # Broken code: go on with the next token.
        statement = Statement("simple", first, first)
    for child in statement.children:
        child.parent = statement
    return statement


def _block(opening: Token, closing: Token, depth: int) -> Statement:
    block, token = Statement("block", opening, closing), opening.next
    exits: tuple[Guard, ...] = ()
    case = None
    while token.text and token.index < closing.index:
        child = _parse(token, closing.start, depth + 1)
        child.exits, child.case = exits, case
        if child.kind == "label":
            case = child.condition
        elif child.kind == "if" and child.condition and _leaves(child.children[0]):
            exits = (Guard(child.condition, False), *exits[: _MOST_EXITS - 1])
        block.children.append(child)
        token = child.last.next
    return block


def _controlled(first: Token, opening: Token, closing: Token, end: int, depth: int) -> Statement:
    children = [_parse(closing.next, end, depth + 1)]
    if first.text == "if" and children[0].last.next.text == "else":
        children.append(_parse(children[0].last.next.next, end, depth + 1))
    if first.text == "for":
        marks = [token for token in span(opening, closing).tokens if token.text == ";"]
        opening, closing = marks[:2] if len(marks) >= 2 else (opening, closing)
    kind: Kind = "if" if first.text == "if" else "switch" if first.text == "switch" else "loop"
    return Statement(kind, first, children[-1].last, _between(opening, closing), children)


def _simple(first: Token, end: int, stop: str = ";") -> Statement:
    token = first
    while token.text != stop:
        if token.text in ("(", "[", "{"):
            token = token.partner or token
        if not token.next.text or token.next.start >= end:
            break
        token = token.next
    return Statement("simple", first, token)


def _between(opening: Token, closing: Token) -> Span | None:
    filled = closing.index > opening.next.index >= 0
    return span(opening.next, closing.previous) if filled else None
