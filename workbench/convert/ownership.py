"""Whether a name means the user's own declaration, or CUDA's.

The compiler says so. Tokens decide only where it looked nothing up: in branches that are left
out, in macros that nothing uses, and in code that does not parse.
"""

from collections.abc import Mapping, Sequence
from functools import cache

from workbench.analysis.nodes import FUNCTIONS
from workbench.analysis.program import Passes
from workbench.source.syntax import before_template, call_at
from workbench.source.tokens import Directive, SourceFile, Token

_AFTER_NAME = ("(", "[", "=", ";", ",", ")", "{")
_BEFORE_EXPRESSION = ("return", "else", "case", "new", "delete", "throw", "goto", "sizeof", "do")
_BEFORE_NAME = ("*", "&", "&&", "const", "volatile", "__restrict__", "__restrict")
_TAGS = ("struct", "class", "union", "enum", "namespace", "using")
_PLAIN_TYPES = ("void", "bool", "char", "short", "int", "long", "float", "double", "auto")


class Ownership:
    def __init__(
        self, files: Sequence[SourceFile], macros: Mapping[str, list[Directive]], passes: Passes
    ) -> None:
        self._files, self._macros, self._passes = files, macros, passes
        self._unparsed = cache(self._unparsed_declarations)
        self.guesses: set[Token] = set()
        """Where the user and CUDA both declare the name, and the compiler did not choose."""

    def declares(self, name: str) -> bool:
        return bool(name in self._macros or self._passes.declarations(name) or self._unparsed(name))

    def is_users(self, token: Token) -> bool:
        if token.is_parameter or (token.directive and token.directive.macro is token):
            return True
        if any(self._is_in_force(macro, token) for macro in self._macros.get(token.text, ())):
            return True
        answer = self._passes.is_users(token)
        return self._guess(token) if answer is None else answer

    def _is_in_force(self, macro: Directive, token: Token) -> bool:
        if token.directive is macro:
            return False  # A macro does not expand within itself.
        if macro.parameters is not None and token.next.text != "(" and not token.directive:
            return False
        if macro.hash.file is token.file and not token.directive:
            ends = token.file.undefinitions.get(token.text, ())
            if token.start < macro.end or any(macro.end < end < token.start for end in ends):
                return False
        return macro.branch is token.branch or not self._passes.skips(macro.hash)

    def _unparsed_declarations(self, name: str) -> list[Token]:
        tokens = (token for file in self._files for token in file.named(name))
        return [t for t in tokens if self._passes.is_users(t) is None and may_declare(t)]

    def _guess(self, token: Token) -> bool:
        parsed = [node for node in self._passes.declarations(token.text) if not node.function]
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
