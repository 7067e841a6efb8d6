"""Rewrites all PTX in a unit, with the registers and the carry flag that statements share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from workbench.analysis.program import Program
from workbench.convert import rule
from workbench.convert.ptx.layout import lay_out
from workbench.convert.ptx.parser import PtxError, looks_like_ptx
from workbench.convert.ptx.registers import Registers
from workbench.convert.ptx.statement import AsmStatement, statements
from workbench.convert.ptx.step import CARRY, Translation
from workbench.convert.ptx.translation import translate
from workbench.convert.ptx.values import NAMESPACE
from workbench.convert.rule import Change, Replacement, Report, Results, Unit, replacement
from workbench.source.memo import remembered
from workbench.source.syntax import Function, function_at
from workbench.source.tokens import Token

_REASON = "PTX is NVIDIA's assembly language; this C++ computes the same on AMD's GPUs."
_OTHER_BRANCH = "; or take the other branch by adding `&& !defined(__HIP__)` to the condition"
_AFTER_CAPTURES = ("(", "{", "__device__", "__host__")
_SYMBOL = re.compile(r"[\w.$@]+")
_OWN_CARRY = f"bool {CARRY} = false;"
_THREAD_CARRY = f"bool& {CARRY} = {NAMESPACE}thread_carry();"


@dataclass
class _Group:
    """The statements of one function, or of one macro."""

    function: Function | None
    translations: list[Translation] = field(default_factory=list)
    failures: list[Report] = field(default_factory=list)

    @property
    def is_plain(self) -> bool:
        """Whether it is a function in which every statement sees the top of the body."""
        tokens = self.function.body.tokens if self.function else []
        has_lambda = any(t.text == "]" and t.next.text in _AFTER_CAPTURES for t in tokens)
        return bool(tokens) and not has_lambda

    @property
    def keeps_carry_to_itself(self) -> bool:
        chain = [whole.carry_accesses for whole in self.translations if whole.carry_accesses]
        if not any(accesses[0] == "read" for accesses in chain):
            return all("read" in accesses for accesses in chain)
        return self.is_plain and chain[0][0] == "write" and "read" in chain[-1]


def rewrite(unit: Unit) -> Results:
    groups = list(_groups(unit))
    carry_is_local = all(group.keeps_carry_to_itself for group in groups)
    for group in groups:
        yield from _changes(group, carry_is_local)
        for whole in group.translations:
            for warning in whole.warnings:
                yield rule.report(whole.statement.keyword, "warning", warning)
        yield from group.failures


def _groups(unit: Unit) -> Iterator[_Group]:
    ptx = (one for one in statements(unit) if _is_ptx(one, unit))
    ptx = (one for one in ptx if not _is_kept_from_hip(one, unit))
    for key, own in groupby(ptx, lambda one: _owner(one.keyword)):
        group = _Group(key if isinstance(key, Function) else None)
        registers = Registers({*unit.names, CARRY})
        may_return = bool(group.function and group.function.is_kernel and group.is_plain)
        for statement in own:
            try:
                group.translations.append(translate(statement, registers, may_return=may_return))
            except PtxError as error:
                has_other = statement.keyword.branch and len(statement.keyword.branch.chain) > 2
                advice = _OTHER_BRANCH if has_other else ""
                group.failures.append(rule.fault(statement.keyword, f"{error}{advice}"))
        yield group


def _owner(keyword: Token) -> object:
    return keyword.directive or function_at(keyword) or keyword.file


def _is_ptx(statement: AsmStatement, unit: Unit) -> bool:
    text = statement.template.strip()
    if looks_like_ptx(text) or text in ("{", "}"):
        return not _SYMBOL.fullmatch(statement.template)
    if not unit.is_device_only(statement.keyword):
        return False
    # A brace, a comment, or an empty statement that pins a value in one of NVIDIA's registers.
    if not text:
        return any(binding.letter in ("h", "r", "l", "f", "d") for binding in statement.bindings)
    return bool(statement.problem) or text.startswith(("{", "}", "//", "/*", ".pragma"))


def _is_kept_from_hip(statement: AsmStatement, unit: Unit) -> bool:
    """Whether the program itself tests for HIP around it, and then takes another branch."""
    branches = (one for one in statement.keyword.branches if one.tests("__HIP"))
    return any(_as_hip(unit).skips_branch(branch) for branch in branches)


@remembered
def _as_hip(unit: Unit) -> Program:
    return unit.parse("hip", ()).programs[0]


def _changes(group: _Group, carry_is_local: bool) -> Iterator[Change]:
    """One for each statement, but one for all those that share a variable."""
    chained = any(whole.carry_accesses[:1] == ["read"] for whole in group.translations)
    shared: dict[str, None] = {}
    linked: list[tuple[Translation, Replacement]] = []
    for whole in group.translations:
        own = [one.declaration for one in whole.used_registers if len(one.users) == 1]
        common = [one.declaration for one in whole.used_registers if len(one.users) > 1]
        if accesses := whole.carry_accesses:
            if accesses[0] == "write" and accesses[-1] == "read":
                own.append(_OWN_CARRY)
            elif carry_is_local:
                (common if chained else own).append(_OWN_CARRY)
            else:
                own.append(_THREAD_CARRY)
        if common:
            shared.update(dict.fromkeys(common))
            linked.append((whole, lay_out(whole, own)))
        else:
            yield _change([(whole, lay_out(whole, own))])
    if linked:
        yield _change(linked, _declare(list(shared), group, linked[0][0].statement))


def _declare(declarations: list[str], group: _Group, first: AsmStatement) -> Replacement:
    """At the top of the function; in a macro or a lambda, at the top of the enclosing block."""
    file, token = first.keyword.file, first.keyword.enclosing
    if group.function and group.is_plain:
        token = group.function.body.tokens[0]
    if not token or token.text != "{":
        start = first.keyword.directive.body[0] if first.keyword.directive else first.keyword
        return replacement(rule.before(start), " ".join(declarations) + " ")
    separator = " " if token.next.line == token.line else "\n" + file.indent(token.next)
    return replacement(rule.after(token), "".join(separator + text for text in declarations))


def _change(rewritten: list[tuple[Translation, Replacement]], *more: Replacement) -> Change:
    replacements = [*more, *(found for _, found in rewritten)]
    headers = {header for whole, _ in rewritten for header in whole.headers}
    texts = (part for found in replacements for part in found.parts if isinstance(part, str))
    if any(NAMESPACE in text for text in texts) and not any(h.startswith("ptx") for h in headers):
        headers.add("ptx.h")
    needs = tuple(f"cuda_compat/{name}" for name in sorted(headers))
    return Change(tuple(replacements), _REASON, needs)
