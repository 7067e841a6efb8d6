"""Whether a name means the user's own declaration, or CUDA's.

Tokens settle nearly every case: a name that the user's files never declare is not theirs. Only
a name that they may declare is looked up in the tree.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.convert.declarations import BUILT_IN_TYPES, may_declare, tag_of
from workbench.source.conditions import undefinitions
from workbench.source.syntax import Function, call_at, enclosing, function_at
from workbench.source.tokens import Directive, SourceFile, Span, Token, span

if TYPE_CHECKING:
    from workbench.convert.unit import Unit


class Ownership:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._declarations: dict[str, list[Token]] = {}
        self._by_function: dict[str, dict[Function | None, list[Token]]] = {}
        self.guesses: set[Token] = set()
        """Where the user and CUDA both declare the name, and there was no tree to ask."""

    def declarations(self, name: str) -> list[Token]:
        """The occurrences that look like declarations, macros aside."""
        if name not in self._declarations:
            files = (file for file in self._unit.all_files if name in file.names)
            found = [token for file in files for token in _declarations_in(file, name)]
            self._declarations[name] = found
        return self._declarations[name]

    def possible_declarations(self, token: Token) -> list[Token]:
        """The user's declarations that `token` may mean, by scope alone."""
        found = self.declarations(token.text)
        if not found or token.directive:
            return [one for one in found if _may_be_seen(one, token)]
        if token.text not in self._by_function:
            groups = self._by_function[token.text] = {None: []}
            for one in found:
                groups.setdefault(function_at(one) if _local_scope(one) else None, []).append(one)
        groups, function = self._by_function[token.text], function_at(token)
        local = reversed(groups.get(function, []) if function else [])
        nearest = next((one for one in local if _may_be_seen(one, token)), None)
        return [nearest] if nearest else groups[None]

    def is_users(self, token: Token) -> bool:
        own = token.directive
        if own and own.macro and (own.macro is token or token.text in (own.parameters or ())):
            return True
        if any(self._is_in_force(macro, token) for macro in self._unit.macros.get(token.text, ())):
            return True
        visible = self.possible_declarations(token)
        if not visible:
            return False
        if any(_surely_means(token, found) for found in visible):
            return True
        if not own and (answer := self._ask_trees(token)) is not None:
            return answer
        return self._guess(token, visible)

    def _is_in_force(self, macro: Directive, token: Token) -> bool:
        if token.directive is macro:
            return False  # A macro does not expand within itself.
        if macro.parameters is not None and token.next.text != "(" and not token.directive:
            return False
        if macro.hash.file is token.file and not token.directive:
            earlier = undefinitions(token.file, token.text)
            if token.start < macro.end or any(macro.end < u.start < token.start for u in earlier):
                return False
        return macro.branch is token.branch or not self._unit.is_inactive(macro.hash)

    def _ask_trees(self, token: Token) -> bool | None:
        answer = self._unit.tree.is_users(token)
        return self._unit.host_tree.is_users(token) if answer is None and token.branch else answer

    def _guess(self, token: Token, visible: list[Token]) -> bool:
        real = [found for found in visible if self._is_real(found, token)]
        if not real:
            return False
        if token in real or _is_qualified(token):
            return True
        call = call_at(token)
        calls = [found for found in map(call_at, real) if found]
        if call and calls:
            self.guesses.add(token)
            return any(len(call.arguments) == len(found.arguments) for found in calls)
        return True

    def _is_real(self, declaration: Token, token: Token) -> bool:
        if declaration.directive or (declaration.branch and declaration.branch is token.branch):
            return self._ask_trees(declaration) is not False
        answer = self._ask_trees(declaration)
        return not self._unit.is_inactive(declaration) if answer is None else answer


def _declarations_in(file: SourceFile, name: str) -> list[Token]:
    known: dict[str, list[Token]] = file.derived.setdefault("declarations", {})
    if name not in known:
        known[name] = [token for token in file.names[name] if may_declare(token)]
    return known[name]


def _is_qualified(token: Token) -> bool:
    previous = token.previous
    return previous.text in (".", "->") or (
        previous.text == "::" and previous.previous.kind == "name"
    )


def _local_scope(declaration: Token) -> Span | None:
    """From a declaration in a function to the end of its block. None for members."""
    function, bracket = function_at(declaration), enclosing(declaration)
    if declaration.directive or not function or not bracket or function.name is declaration:
        return None
    if function.head.contains(declaration):
        return span(declaration, function.body)
    while bracket and (bracket.text != "{" or tag_of(bracket) == "enum"):
        bracket = enclosing(bracket)
    end = bracket.partner if bracket else None
    return None if tag_of(bracket) else span(declaration, end or function.body)


def _may_be_seen(declaration: Token, token: Token) -> bool:
    scope = _local_scope(declaration)
    if not scope or (token.directive and not _is_qualified(token)):
        return True
    return scope.contains(token) and not _is_qualified(token) and token.previous.text != "::"


def _surely_means(token: Token, declaration: Token) -> bool:
    """For a parameter or a block's own variable of a plain type, which hides any other name."""
    scope, bracket = _local_scope(declaration), enclosing(declaration)
    if not scope or not scope.contains(token) or declaration.branch not in (None, token.branch):
        return False
    function = function_at(declaration)
    is_parameter = function is not None and function.head.contains(declaration)
    type_name = declaration.previous
    is_type = type_name.text in BUILT_IN_TYPES or type_name.text.endswith("_t")
    is_plain = is_type and declaration.next.text != "("
    return is_plain and bracket is not None and (bracket.text == "{" or is_parameter)
