"""A function's stores, atomics, fences and barriers, in order, with those of its callees."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal

from workbench.convert.unit import Unit
from workbench.convert.warps.blocks import functions_named
from workbench.convert.warps.names import BARRIERS, is_member
from workbench.convert.warps.values import Threads, is_block_group
from workbench.convert.warps.variables import ASSIGNMENTS, Variable, parameter_name, variable_of
from workbench.source.syntax import Call, Function, call_at
from workbench.source.tokens import Span, Token, span


class Scope(IntEnum):
    NONE = 0
    BLOCK = 1
    DEVICE = 2
    SYSTEM = 3


Kind = Literal["store", "load", "acquire", "update", "fence", "barrier"]
"""An `acquire` is the test-and-set of a lock. An `update` is any other atomic that writes."""

_OPERATIONS = ("Add", "Sub", "Exch", "CAS", "Inc", "Dec", "Min", "Max", "And", "Or", "Xor")
_SUFFIXES = {"": Scope.DEVICE, "_block": Scope.BLOCK, "_system": Scope.SYSTEM}
_CUDA_ATOMICS = {
    f"atomic{operation}{suffix}": (operation, scope)
    for operation in _OPERATIONS
    for suffix, scope in _SUFFIXES.items()
}
_METHODS = {
    "load": "load",
    "store": "store",
    "clear": "store",
    "exchange": "Exch",
    "test_and_set": "Exch",
    "compare_exchange_weak": "CAS",
    "compare_exchange_strong": "CAS",
    "fetch_add": "Add",
    "fetch_sub": "Sub",
    "fetch_or": "Or",
}
_HIP_ATOMICS = {f"__hip_atomic_{method}": operation for method, operation in _METHODS.items()}
_FENCES = {f"__threadfence{suffix}": scope for suffix, scope in _SUFFIXES.items()}
_OTHER_FENCES = ("atomic_thread_fence", "__atomic_thread_fence", "__builtin_amdgcn_fence")
_ATOMIC_TYPES = frozenset({"atomic", "atomic_ref", "atomic_flag"})
_BLOCK_SCOPE = re.compile(r"thread_scope_(block|thread)|SCOPE_(WORKGROUP|WAVEFRONT)|\"workgroup\"")
_DEVICE_SCOPE = re.compile(r"thread_scope_device|SCOPE_AGENT|\"agent\"")
_DEEPEST_CALL = 3
_LONGEST_ALIAS_CHAIN = 8

SYNCHRONISING = frozenset({*_CUDA_ATOMICS, *_HIP_ATOMICS, *_ATOMIC_TYPES, "volatile"})
"""Threads cannot signal to each other in a program that has none of these names."""


@dataclass(frozen=True)
class Location:
    variable: Variable
    member: str = ""

    @property
    def name(self) -> str:
        return self.member or self.variable.name.text

    @property
    def is_shared(self) -> bool:
        return "__shared__" in self.variable.words

    @property
    def is_global(self) -> bool:
        """A pointer parameter counts, though a caller that is out of sight may pass anything."""
        if self.variable.place == "parameter":
            return not self.variable.words.isdisjoint({"*", "["}) or bool(self.member)
        return self.variable.place == "global" and not self.is_shared


@dataclass(frozen=True)
class Access:
    kind: Kind
    token: Token
    site: Token
    """The token itself, or else the call that leads to it."""
    location: Location | None = None
    address: Span | None = None
    scope: Scope = Scope.NONE
    """That of a fence or an atomic."""
    is_volatile: bool = False
    is_ordered: bool = False
    """Whether it is an atomic that releases earlier writes by itself."""

    @property
    def writes(self) -> bool:
        return self.kind in ("store", "acquire", "update")


def accesses(unit: Unit, function: Function, depth: int = 0) -> list[Access]:
    """Of the loads, only the volatile and atomic ones."""
    known = unit.memo(_known_accesses)
    if function.name not in known:
        known[function.name] = []  # A recursive call adds nothing.
        names = (t for t in function.body.tokens if t.kind == "name" and not t.directive)
        known[function.name] = [found for name in names for found in _at(unit, name, depth)]
    return known[function.name]


def _known_accesses(unit: Unit) -> dict[Token, list[Access]]:
    return {}


def is_barrier(unit: Unit, name: Token) -> bool:
    """Whether it is `__syncthreads`, or the `sync` of a cooperative group that is the block."""
    if name.text != "sync":
        return name.text in BARRIERS
    group = name.previous.previous if is_member(name) else name.next.next
    variable = variable_of(unit, group) if group.kind == "name" else None
    return bool(variable and is_block_group(variable))


def _at(unit: Unit, name: Token, depth: int) -> Iterator[Access]:
    call = call_at(name)
    if not call:
        yield from _plain(unit, name)
    elif is_barrier(unit, name):
        yield Access("barrier", name, name)
    elif name.text in _FENCES or name.text in _OTHER_FENCES:
        yield Access("fence", name, name, scope=_FENCES.get(name.text) or _scope(call.span.text))
    elif name.text in _CUDA_ATOMICS and call.arguments:
        operation, scope = _CUDA_ATOMICS[name.text]
        yield _atomic(unit, call, operation, call.arguments, scope)
    elif name.text in _HIP_ATOMICS and call.arguments:
        found = _atomic(unit, call, _HIP_ATOMICS[name.text], call.arguments, _scope(call.span.text))
        yield replace(found, is_ordered="RELAXED" not in call.span.text)
    elif name.text in _METHODS and is_member(name):
        yield from _method(unit, call)
    elif name.text == "sync" or (name.text == "asm" and re.search("membar|fence", call.span.text)):
        yield Access("fence", name, name, scope=Scope.SYSTEM)
    elif depth < _DEEPEST_CALL:
        yield from _of_callee(unit, call, depth)


def _scope(text: str) -> Scope:
    if _BLOCK_SCOPE.search(text):
        return Scope.BLOCK
    return Scope.DEVICE if _DEVICE_SCOPE.search(text) else Scope.SYSTEM


def _atomic(unit: Unit, call: Call, operation: str, operands: list[Span], scope: Scope) -> Access:
    address = operands[0]
    threads = Threads(unit)
    values = [threads.constant(operand) for operand in operands[1:3]]
    kind: Kind = "update"
    if operation == "load" or (operation in ("Add", "Or") and values[:1] == [0]):
        kind = "load"
    elif operation == "CAS" and len(operands) >= 3:
        if operands[1].text == operands[2].text:
            kind = "load"
        elif values[0] is not None or (call.name.text not in _CUDA_ATOMICS and values[1]):
            kind = "acquire"
    elif operation in ("Exch", "Or") and (not values or values[0]):
        kind = "acquire"
    return Access(kind, call.name, call.name, location_of(unit, address), address, scope)


def _method(unit: Unit, call: Call) -> Iterator[Access]:
    """A method of a `cuda::atomic` or `cuda::atomic_ref`."""
    owner = call.name.previous.previous
    variable = variable_of(unit, owner) if owner.kind == "name" else None
    if not variable or variable.words.isdisjoint(_ATOMIC_TYPES):
        return
    is_reference = "atomic_ref" in variable.words and variable.initial
    address = variable.initial if is_reference and variable.initial else span(owner)
    scope = _scope(
        owner.file.line_text(variable.name.line) if variable.name.file is owner.file else ""
    )
    found = _atomic(unit, call, _METHODS[call.name.text], [address, *call.arguments], scope)
    yield replace(found, is_ordered="relaxed" not in call.span.text)


def _plain(unit: Unit, name: Token) -> Iterator[Access]:
    """A store, or a volatile load, whose expression starts with this name."""
    if is_member(name):
        return
    last = name
    while last.next.text in ("[", ".", "->"):
        last = last.next.next if last.next.text != "[" else last.next.partner or last.next
    first, before = name, name.previous.previous if name.previous.text == "&" else name.previous
    is_cast = before.text == ")" and before.previous.text == "*" and before.partner
    if is_cast and before.partner:
        first = before.partner
        if first.previous.text == "(" and last.next is first.previous.partner:
            first, last = first.previous, last.next
            last = last.next.partner or last if last.next.text == "[" else last
    is_followed = first.previous.text == "*" or last is not name
    variable = variable_of(unit, name)
    if not variable or variable.name is name or (first.previous.text == "&" and not is_cast):
        return
    if "*" in variable.words and not is_followed:
        return
    address = span(first, last)
    is_volatile = "volatile" in variable.words or "volatile" in address.text
    is_store = last.next.text in ASSIGNMENTS or last.next.text in ("++", "--")
    location = location_of(unit, span(name, last)) if is_store or is_volatile else None
    if location and (location.is_global or location.is_shared):
        kind: Kind = "store" if is_store else "load"
        yield Access(kind, name, name, location, address, is_volatile=is_volatile)


def location_of(unit: Unit, address: Span) -> Location | None:
    """The variable that an address lies in or is reached from, seen through local pointers."""
    member = ""
    for _ in range(_LONGEST_ALIAS_CHAIN):
        names = (t for t in address.tokens if t.kind == "name" and not is_member(t))
        name, variable = next(((t, v) for t in names if (v := variable_of(unit, t))), (None, None))
        if not name or not variable:
            return None
        member = member or _member_after(name)
        is_alias = variable.place == "local" and not variable.words.isdisjoint({"*", "&"})
        if not is_alias or not variable.initial or "__shared__" in variable.words:
            return Location(variable, member)
        address = variable.initial
    return None


def _member_after(name: Token) -> str:
    after = name.next
    while after.text == "[" and after.partner:
        after = after.partner.next
    return after.next.text if after.text in (".", "->") and after.next.next.text != "(" else ""


def _of_callee(unit: Unit, call: Call, depth: int) -> Iterator[Access]:
    for callee in functions_named(unit, call.name.text)[:1]:
        names = [parameter_name(parameter) for parameter in callee.parameters]
        arguments = dict(zip(names, call.arguments, strict=False))
        for access in accesses(unit, callee, depth + 1) if not callee.is_kernel else ():
            location, address = access.location, access.address
            if location and location.variable.place == "parameter":
                address = arguments.get(location.variable.name)
                outer = location_of(unit, address) if address else None
                location = outer and Location(outer.variable, location.member or outer.member)
            yield replace(access, site=call.name, location=location, address=address)
