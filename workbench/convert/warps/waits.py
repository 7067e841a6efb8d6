"""Loops that wait for another thread to change memory."""

from dataclasses import dataclass

from workbench.convert.unit import Unit
from workbench.convert.warps.accesses import SYNCHRONISING, Access, accesses
from workbench.convert.warps.blocks import users_of
from workbench.convert.warps.statements import Statement, loop_around, statement_at
from workbench.convert.warps.variables import is_changed, occurrences, variable_of
from workbench.source.syntax import Function, functions
from workbench.source.tokens import Span, Token


@dataclass(frozen=True)
class Wait:
    access: Access
    loop: Statement
    test: Span
    """The condition that ends the wait."""


def synchronising_functions(unit: Unit) -> list[Function]:
    """The device functions that use atomics or volatile memory. Use it through `unit.memo`."""
    names = {
        *(name for name in SYNCHRONISING if name in unit.names),
        *users_of(unit, SYNCHRONISING),
    }
    for token in (token for file in unit.all_files for token in file.named("volatile")):
        if not statement_at(token):  # A volatile global or member: its users need not say so.
            while token.next.kind == "name" or token.next.text == "*":
                token = token.next
            names.add(token.text)
    return [
        function
        for file in unit.files
        for function in functions(file)
        if function.on_device
        and any(
            occurrences(name, Span(file, function.head.start, function.body.end)) for name in names
        )
    ]


def waits(unit: Unit, function: Function) -> list[Wait]:
    """Those in `function` and in its callees."""
    found = []
    for access in accesses(unit, function):
        loop = loop_around(access.token) if access.kind in ("load", "acquire") else None
        test = _exit_test(access.token, loop) if loop else None
        if loop and test and access.address and not _moves(unit, access.address, loop):
            found.append(Wait(access, loop, test))
    return found


def leaves_loop(branch: Statement) -> bool:
    return any(statement.first.text in ("break", "return", "goto") for statement in branch.inner)


def _exit_test(poll: Token, loop: Statement) -> Span | None:
    """The condition by which what `poll` reads ends the loop, if nothing else ends it."""
    condition = loop.condition
    if condition and condition.contains(poll):
        return condition
    statement = statement_at(poll)
    if not statement:
        return None
    loop_names = {t.text for t in condition.tokens if t.kind == "name"} if condition else set()
    loop_names -= {"true"}
    assigned = {t.text for t in statement.span.tokens if t.kind == "name" and is_changed(t)}
    if statement.kind == "if":
        ends = assigned & loop_names or (
            not loop_names and any(map(leaves_loop, statement.children))
        )
        return statement.condition if ends else None
    if assigned & loop_names:
        return condition
    for later in statement.following() if not loop_names else ():
        tested = {token.text for token in later.condition.tokens} if later.condition else set()
        if later.kind == "if" and tested & assigned and any(map(leaves_loop, later.children)):
            return later.condition
    return None


def _moves(unit: Unit, address: Span, loop: Statement) -> bool:
    """Whether each round looks somewhere else, as in the probing of a hash table."""
    for token in address.tokens:
        variable = variable_of(unit, token) if token.kind == "name" else None
        if not variable or "__shared__" in variable.words:
            continue
        if any(loop.span.contains(place) for place in (variable.name, *variable.changes)):
            return True
    return False
