"""The changes and findings that need no code of their own. `facts/rewrites.toml` has the keys."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from workbench.convert import facts
from workbench.convert.rule import Results, Unit, When, fault, include_instead, replace
from workbench.findings import Severity
from workbench.source.syntax import call_at
from workbench.source.tokens import Token, Where


class Row(NamedTuple):
    message: str
    names: str = ""
    includes: str = ""
    beside: str = ""
    given: Mapping[str, str] = {}
    argument: int | None = None
    unless_on: str = ""
    prefix: str = ""
    becomes: str = ""
    header: str = ""
    severity: Severity = "error"


def listed(unit: Unit, rule: str) -> Results:
    """What the rows of this rule give."""
    for row, names in rows_of(rule):
        when = When(off=tuple(row.unless_on.split()))
        for directive in unit.includes(*row.includes.split()) if row.includes else ():
            yield include_instead(directive, row.header, row.message, when)
        for name, where in _places(unit, row, names & unit.names):
            fields = {"name": name.text, "rest": name.text.removeprefix(row.prefix)}
            message = row.message.format(targets="{targets}", **fields)
            if row.becomes:
                head, keeps, tail = row.becomes.format(**fields).partition("...")
                parts = (head, where, tail) if keeps else (head,)
                yield replace(where, *parts, reason=message, needs=row.header.split(), when=when)
            else:
                yield fault(where, message, row.severity, when=when)


@cache
def rows_of(rule: str) -> list[tuple[Row, set[str]]]:
    rows = (Row(**keys) for keys in facts.rewrites(rule))
    return [(row, set(facts.expand(row.names))) for row in rows]


def _places(unit: Unit, row: Row, names: set[str]) -> Iterator[tuple[Token, Where]]:
    """Each use that the row applies to, with the text that it speaks of."""
    is_wanted = names and (not row.beside or unit.like(row.beside))
    for name in unit.code_uses(*names) if is_wanted else ():
        call = call_at(name)
        arguments = call.arguments if call and "__VA_ARGS__" not in call.span.text else []
        tests = ((arguments[int(at) :][:1], pattern) for at, pattern in row.given.items())
        if not all(one and re.fullmatch(like, one[0].text, re.DOTALL) for one, like in tests):
            continue
        if row.argument is None:
            yield name, name
        else:
            yield from ((name, one) for one in arguments[row.argument :][:1])
