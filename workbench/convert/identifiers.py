"""Where a name stands, and whether it means the user's own declaration, or CUDA's.

The compiler says so. Tokens decide only where it looked nothing up: in branches that are left
out, in macros that nothing uses, and in code that does not parse.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Set
from functools import cache

from workbench.analysis.nodes import FUNCTIONS
from workbench.analysis.program import Passes
from workbench.source.syntax import Call, before_template, call_at
from workbench.source.tokens import Directive, SourceFile, Token

_AFTER_NAME = ("(", "[", "=", ";", ",", ")", "{")
_BEFORE_EXPRESSION = ("return", "else", "case", "new", "delete", "throw", "goto", "sizeof", "do")
_BEFORE_NAME = ("*", "&", "&&", "const", "volatile", "__restrict__", "__restrict")
_TAGS = ("struct", "class", "union", "enum", "namespace", "using")
_PLAIN_TYPES = ("void", "bool", "char", "short", "int", "long", "float", "double", "auto")


class Identifiers:
    passes: Passes

    def __init__(self, files: list[SourceFile]) -> None:
        self.files = files
        self.directives = [directive for file in files for directive in file.directives]
        self.names: Set[str] = set[str]().union(*(file.names for file in files))
        """Every identifier in the files."""
        self.macros: dict[str, list[Directive]] = {}
        """The user's `#define`s in all branches, by name."""
        self._undefs: dict[tuple[SourceFile, str], list[int]] = defaultdict(list)
        for directive in self.directives:
            if macro := directive.macro:
                self.macros.setdefault(macro.text, []).append(directive)
            elif directive.name == "undef" and directive.tokens:
                self._undefs[directive.hash.file, directive.tokens[0].text].append(directive.end)
        self._unparsed = cache(self._unparsed_declarations)
        self.guesses: set[Token] = set()
        """Where the user and CUDA both declare the name, and the compiler did not choose."""

    def has(self, *names: str) -> bool:
        return not self.names.isdisjoint(names)

    def like(self, pattern: str) -> list[str]:
        """The identifiers whose start fits a regular expression."""
        return sorted(filter(re.compile(pattern).match, self.names))

    def named(self, *names: str) -> list[Token]:
        """The occurrences of these identifiers, in order."""
        present = self.names & set(names)
        return [token for file in self.files for token in file.named(*present)]

    def uses(self, *names: str) -> list[Token]:
        """Those that mean CUDA's name: no member, and no declaration of the user's."""
        return [one for one in self.named(*names) if not one.is_member and not self.is_users(one)]

    def members(self, *names: str) -> list[Token]:
        """Those that mean a field of one of CUDA's structs."""
        return [one for one in self.named(*names) if one.is_member and not self.is_users(one)]

    def code_uses(self, *names: str) -> list[Token]:
        """Without those in conditions, and those that `##` makes a part of another name."""
        return [token for token in self.uses(*names) if token.is_code and not token.is_pasted]

    def calls(self, *names: str) -> Iterator[Call]:
        """The calls of these functions of CUDA's, unless a macro supplies several arguments."""
        calls = filter(None, map(call_at, self.uses(*names)))
        return (call for call in calls if "__VA_ARGS__" not in call.span.text)

    def declares(self, name: str) -> bool:
        """Whether the user's files may declare or define `name`."""
        return bool(name in self.macros or self.passes.declarations(name) or self._unparsed(name))

    def is_users(self, token: Token) -> bool:
        if token.is_parameter or (token.directive and token.directive.macro is token):
            return True
        if any(self._is_in_force(macro, token) for macro in self.macros.get(token.text, ())):
            return True
        answer = self.passes.is_users(token)
        return self._guess(token) if answer is None else answer

    def _is_in_force(self, macro: Directive, token: Token) -> bool:
        if token.directive is macro:
            return False  # A macro does not expand within itself.
        if macro.parameters is not None and token.next.text != "(" and not token.directive:
            return False
        if macro.hash.file is token.file and not token.directive:
            ends = self._undefs[token.file, token.text]
            if token.start < macro.end or any(macro.end < end < token.start for end in ends):
                return False
        return macro.branch is token.branch or not self.passes.skips(macro.hash)

    def _unparsed_declarations(self, name: str) -> list[Token]:
        return [t for t in self.named(name) if self.passes.is_users(t) is None and may_declare(t)]

    def _guess(self, token: Token) -> bool:
        parsed = [node for node in self.passes.declarations(token.text) if not node.function]
        unparsed = self._unparsed(token.text)
        if not parsed and not unparsed:
            return False
        if token in unparsed or token.is_member or token.previous.text == "::":
            return token.previous.text != "::" or bool(token.qualifier)
        call, functions = call_at(token), [node for node in parsed if node.kind in FUNCTIONS]
        counts = [len(function.parameters) for function in functions]
        counts += [len(found.arguments) for found in map(call_at, unparsed) if found]
        is_near = any(t.directive is token.directive and t.branch is token.branch for t in unparsed)
        if counts if call else not is_near:
            self.guesses.add(token)
        if call:
            return len(call.arguments) in counts
        return bool(unparsed) or any(not node.scope for node in parsed)


def may_declare(name: Token) -> bool:
    """Whether a name looks like a declaration. This decides only in code that is not compiled."""
    if name.directive and name not in name.directive.body[1:]:
        return False
    previous = name.previous
    if previous.text in _TAGS:
        return name.next.text in ("{", ":", ";", "=") and previous.previous.text != "using"
    if previous.text in (",", "{"):
        brace = name.enclosing
        return bool(brace and "enum" in (brace.previous.text, brace.previous.previous.text))
    is_indirect = previous.text in _BEFORE_NAME[:3]
    while previous.text in _BEFORE_NAME:
        previous = previous.previous
    previous = before_template(previous)
    is_type = previous.kind == "name" and previous.text not in _BEFORE_EXPRESSION
    if is_indirect and previous.text not in _PLAIN_TYPES:  # It may be a product.
        is_type &= previous.previous.text in ("", ";", "{", "}", "const")
    return is_type and name.next.text in _AFTER_NAME
