"""The changes and findings that need no code of their own. `facts/rewrites.toml` has the keys."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from workbench.convert import facts
from workbench.convert.rule import Results, Unit, When, fault, include_instead, replace, report
from workbench.findings import Severity
from workbench.source.syntax import call_at
from workbench.source.tokens import Token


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
    whole_call: bool = False
    note: str = ""
    header: str = ""
    severity: Severity = "error"


def listed(unit: Unit, rule: str) -> Results:
    """What the rows of this rule give."""
    for row, names in rows_of(rule):
        when = When(off=tuple(row.unless_on.split()))
        for directive in unit.includes(*row.includes.split()) if row.includes else ():
            yield include_instead(directive, row.header, row.message, when)
        is_wanted = not names.isdisjoint(unit.names) and (not row.beside or unit.like(row.beside))
        for name in unit.code_uses(*names) if is_wanted else ():
            yield from _at(name, row, when)


@cache
def rows_of(rule: str) -> list[tuple[Row, set[str]]]:
    rows = (Row(**keys) for owner, own in facts.rows("rewrites") if owner == rule for keys in own)
    return [(row, set(facts.expand(row.names))) for row in rows]


def _at(name: Token, row: Row, when: When) -> Results:
    call = call_at(name)
    given = call.arguments if call and "__VA_ARGS__" not in call.span.text else []
    tests = ((like, given[int(at) :][:1]) for at, like in row.given.items())
    fits = all(re.fullmatch(like, one[0].text if one else "", re.DOTALL) for like, one in tests)
    subject = name if row.argument is None else next(iter(given[row.argument :]), None)
    where = (call and call.span) if row.whole_call else subject
    if not (fits and subject and where):
        return
    fields = {"name": name.text, "rest": name.text.removeprefix(row.prefix)}
    message = row.message.format(targets="{targets}", **fields)
    head, keeps, tail = row.becomes.format(**fields).partition("...")
    if row.becomes:
        parts = (head, subject, tail) if keeps else (head,)
        yield replace(where, *parts, reason=message, needs=row.header.split(), when=when)
    else:
        yield fault(where, message, row.severity, when=when)
    if row.note:
        yield report(name, "note", row.note, when=when)
