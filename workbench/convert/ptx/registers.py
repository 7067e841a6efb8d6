"""The registers that PTX declares, which may outlive the `asm` statement that declares them."""

import re
from collections.abc import Set
from dataclasses import dataclass, field

from workbench.convert.ptx.parser import Declaration, PtxError
from workbench.convert.ptx.values import PREDICATE, TYPES, Type


@dataclass(eq=False)
class Register:
    variable: str
    type: Type
    users: set[object] = field(default_factory=set)
    """The statements that use it."""

    @property
    def declaration(self) -> str:
        zero = "false" if self.type == PREDICATE else "{}" if self.type.is_pair else "0"
        return f"{self.type.cxx} {self.variable} = {zero};"


@dataclass
class _Scope:
    declared: dict[str, Type] = field(default_factory=dict)
    numbered: dict[str, tuple[Type, int]] = field(default_factory=dict)
    used: dict[str, Register] = field(default_factory=dict)

    def type_of(self, name: str) -> Type | None:
        found = re.fullmatch(r"(.*?)(0|[1-9][0-9]{0,8})", name)
        if found and (row := self.numbered.get(found[1])) and int(found[2]) < row[1]:
            return row[0]
        return self.declared.get(name)


class Registers:
    """Those of one function. All C++ names start with `ptx_` and avoid `taken`."""

    def __init__(self, taken: Set[str]) -> None:
        self._taken = taken
        self._scopes = [_Scope()]
        self._lasting: set[str] = set()

    def start_statement(self) -> None:
        self._lasting.update(one.variable for scope in self._scopes for one in scope.used.values())

    def follow(self, brace: str) -> None:
        if brace == "{":
            self._scopes.append(_Scope())
        elif len(self._scopes) > 1:
            self._scopes.pop()

    def declare(self, declaration: Declaration) -> None:
        spelled = ".".join(declaration.modifiers)
        if spelled not in TYPES:
            raise PtxError(f"registers of type `.{spelled}` have no translation")
        scope = self._scopes[-1]
        for name, count in declaration.names:
            if count is None:
                scope.declared[name] = TYPES[spelled]
                scope.used.pop(name, None)
            else:
                scope.numbered[name] = TYPES[spelled], count

    def find(self, name: str, in_use: set[str]) -> Register | None:
        for scope in reversed(self._scopes):
            if of := scope.type_of(name):
                if name not in scope.used:
                    scope.used[name] = Register(self.new_name(name, in_use), of)
                return scope.used[name]
        return None

    def new_name(self, hint: str, in_use: set[str]) -> str:
        """A name that is not `in_use` in the statement, and is from now on."""
        base = name = "ptx_" + re.sub(r"\W", "", hint).lstrip("_")
        count = 1
        while name in self._taken or name in self._lasting or name in in_use:
            count += 1
            name = f"{base}_{count}"
        in_use.add(name)
        return name
