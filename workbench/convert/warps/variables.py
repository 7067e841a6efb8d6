"""Where a name is declared, what it starts as, and whether it changes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from workbench.convert.unit import Unit
from workbench.convert.warps.names import is_member
from workbench.convert.warps.statements import statement_at
from workbench.source.syntax import Function, function_at, template_end, template_start
from workbench.source.tokens import Span, Token, Where, span

ASSIGNMENTS = frozenset({"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="})
_NOT_TYPES = frozenset({"return", "else", "case", "goto", "delete", "new", "do", "using", "throw"})
_ATTRIBUTES = frozenset({"__align__", "alignas", "__attribute__", "decltype"})
_MOST_CANDIDATES = 200


@dataclass(frozen=True)
class Variable:
    name: Token
    words: frozenset[str]
    """Those of its type and qualifiers, with `*`, `&` and, for an array, `[`."""
    place: Literal["local", "parameter", "global"]

    @property
    def initial(self) -> Span | None:
        """The expression after `=`, or the parentheses or braces after the name."""
        after = self.name.next
        if after.text in ("(", "{") and after.partner:
            return span(after, after.partner)
        if after.text != "=" or self.place == "parameter":
            return None
        last = after.next
        while last.next.text:
            if last.text in ("(", "[", "{"):
                last = last.partner or last
            elif last.text == "<" and (end := template_end(last)) and end.next.text in ("(", "::"):
                last = end
            if last.next.text in (",", ";", ")", "}"):
                break
            last = last.next
        return span(after.next, last) if last.text else None

    @cached_property
    def uses(self) -> list[Token]:
        """Its later occurrences in its function."""
        function = function_at(self.name)
        if not function or self.place == "global":
            return []
        found = occurrences(self.name.text, scope_of(self.name) or function.body)
        return [token for token in found if token.start > self.name.start and not is_member(token)]

    @cached_property
    def changes(self) -> list[Token]:
        """The occurrences at which it may get another value."""
        return [use for use in self.uses if is_changed(use)]

    @property
    def fixed(self) -> Span | None:
        """The expression that it always stands for, if there is one."""
        if self.place == "global":
            return self.initial if self.words & {"const", "constexpr", "enum"} else None
        return None if self.changes or "__shared__" in self.words else self.initial


def is_changed(name: Token) -> bool:
    before, after = name.previous, name.next
    is_unary = before.previous.kind == "punctuation" and before.previous.text not in (")", "]")
    if before.text == "*" and (is_unary or before.previous.text in (")", "else")):
        return False
    if after.text in ASSIGNMENTS or after.text in ("++", "--") or before.text in ("++", "--"):
        return True
    return before.text == "&" and is_unary and after.text not in ("[", "->")


def occurrences(name: str, inside: Span) -> list[Token]:
    found = inside.file.names.get(name, [])
    first, stop = (bisect_left(found, at, key=_start) for at in (inside.start, inside.end))
    return found[first:stop]


def _start(token: Token) -> int:
    return token.start


def scope_of(declared: Token) -> Span | None:
    statement = statement_at(declared)
    if not statement:
        return None
    return (statement.parent or statement).span if statement.kind == "simple" else statement.span


def variable_of(unit: Unit, name: Token) -> Variable | None:
    """The variable that this occurrence of a name means."""
    known = unit.memo(_known_variables)
    if name not in known:
        function = None if name.directive else function_at(name)
        found = _in_function(name, function) if function else None
        found = found or _global(unit, name.text)
        known[name] = found and known.setdefault(found.name, found)
    return known[name]


def _known_variables(unit: Unit) -> dict[Token | str, Variable | None]:
    return {}


def _in_function(name: Token, function: Function) -> Variable | None:
    known = name.file.derived.setdefault("locals", {})
    if (function.name, name.text) not in known:
        found = ((token, _declared_as(token)) for token in occurrences(name.text, function.body))
        known[function.name, name.text] = [(token, words) for token, words in found if words]
    declared = known[function.name, name.text]
    before = bisect_right(declared, name.start, key=lambda found: found[0].start)
    for token, words in reversed(declared[max(0, before - _MOST_CANDIDATES) : before]):
        if (scope := scope_of(token)) and scope.contains(name):
            return Variable(token, words, "local")
    for parameter in function.parameters:
        if (own := parameter_name(parameter)) and own.text == name.text:
            words = frozenset(token.text for token in parameter.tokens if token is not own)
            return Variable(own, words, "parameter")
    return None


def parameter_name(parameter: Span) -> Token | None:
    tokens = parameter.tokens
    ends = (token for token in tokens if token is tokens[-1] or token.next.text in ("[", "="))
    return next((token for token in ends if token.kind == "name"), None)


def _global(unit: Unit, name: str) -> Variable | None:
    known = unit.memo(_known_variables)
    if name not in known:
        places = [token for file in unit.all_files for token in file.named(name)]
        outside = (t for t in places[:_MOST_CANDIDATES] if not t.directive and not function_at(t))
        found = [Variable(t, words, "global") for t in outside if (words := _declared_as(t))]
        agree = len({variable.initial.text for variable in found if variable.initial}) <= 1
        known[name] = found[-1] if found and agree else None
    return known[name]


def _declared_as(name: Token) -> frozenset[str] | None:
    """The words of its type, if `name` is being declared here."""
    if name.next.text not in ("=", ";", ",", "[", "(", "{") or is_member(name):
        return None
    before = name.previous
    if before.kind != "name" and before.text not in ("*", "&", ",", ">", ">>", ")", "{"):
        return None
    first = _statement_start(name)
    opening = first.previous
    if opening.text == "{" and "enum" in (opening.previous.text, opening.previous.previous.text):
        return frozenset({"enum"})
    if opening.text == "[" or (opening.text == "(" and opening.previous.text != "for"):
        return None
    head = _declaration_head(first)
    names = [token for token in head if token.kind == "name" and token.previous.text != "::"]
    if len(names) < 2 or first.text in _NOT_TYPES or head[-1] is not names[-1]:
        return None
    words = {token.text for token in head[:-1]}
    if name is not head[-1]:
        words -= {"*", "&"}
        while before.text in ("*", "&", "__restrict__"):
            words.add(before.text)
            before = before.previous
        if before.text != ",":
            return None
    return frozenset(words | {"["} if name.next.text == "[" else words)


def _statement_start(token: Token) -> Token:
    while token.previous.text not in ("", ";", "{", "}", "(", "[", ":"):
        token = token.previous
        if token.text in (")", "]"):
            token = token.partner or token
    return token


def _declaration_head(first: Token) -> list[Token]:
    """The tokens from `first` on that can be a type and then the first declared name."""
    head, token = [], first
    while token.kind == "name" or token.text in ("::", "*", "&"):
        head.append(token)
        if token.text in _ATTRIBUTES and token.next.partner:
            token = token.next.partner
        elif token.next.text == "<" and (end := template_end(token.next)):
            token = end
        token = token.next
    return head


def operand_start(last: Token) -> Token:
    """The first token of an expression such as `a[i].b->c()`, given its last."""
    token = last
    while True:
        before = token.previous
        if token.text in (")", "]") and (partner := token.partner):
            token, before = partner, partner.previous
            if before.text == ">" and (opening := template_start(before)):
                before = opening.previous if opening.previous.kind == "name" else before
            is_name = before.kind == "name" and before.text not in _NOT_TYPES
            if not (is_name or before.text == "]"):
                return token
            token = before
        elif before.text in (".", "->", "::", "##") and (
            before.previous.kind == "name" or before.previous.text in (")", "]")
        ):
            token = before.previous
        else:
            return token


def depends_on(unit: Unit, where: Where, names: frozenset[str]) -> bool:
    """Whether one of `names` goes into this expression, also by way of variables and macros."""
    known = unit.memo(_known_dependencies).setdefault(names, {})
    for token in span(where).tokens:
        source = _source(unit, token)
        if source and source not in known:
            _trace(unit, source, names, known)
        if token.text in names or (source and known[source]):
            return True
    return False


_Source = Variable | str
"""A variable, or the name of a macro."""


def _known_dependencies(unit: Unit) -> dict[frozenset[str], dict[_Source, bool]]:
    return {}


def _source(unit: Unit, token: Token) -> _Source | None:
    if token.kind != "name" or is_member(token):
        return None
    return token.text if token.text in unit.macros else variable_of(unit, token)


def _trace(unit: Unit, start: _Source, names: frozenset[str], known: dict[_Source, bool]) -> None:
    pending, seen = [start], {start}
    while pending:
        for token in _inputs(unit, pending.pop()):
            source = _source(unit, token)
            if token.text in names or (source and known.get(source)):
                known[start] = True
                return
            if source and source not in seen and source not in known:
                seen.add(source)
                pending.append(source)
    known.update(dict.fromkeys(seen, False))


def _inputs(unit: Unit, source: _Source) -> Iterator[Token]:
    """The tokens that give it its values."""
    if isinstance(source, str):
        yield from (token for macro in unit.macros[source] for token in macro.body)
        return
    yield from source.initial.tokens if source.initial else ()
    for statement in map(statement_at, source.changes):
        yield from statement.span.tokens if statement and statement.kind == "simple" else ()
