"""A source file as tokens, with its directives and conditional branches. Needs no compiler."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

from workbench.errors import WorkbenchError
from workbench.files import SourceText

MAX_NESTING = 256
"""Of brackets, and of conditionals. It is also the compiler's limit for brackets."""
MAX_TOKENS = 2_000_000

Kind = Literal["name", "number", "string", "char", "punctuation", "header", "end"]

LINE_END = re.compile(r"\r\n|\n|\r")
_SPLICE = r"\\[ \t]*(?:\r\n|\n|\r)"
_TOKEN = re.compile(
    rf"""(?<=\binclude)(?:[ \t]|{_SPLICE}|/\*.*?\*/)*+
      (?P<header>"[^"\r\n]+"|<[^>\r\n]+>(?=[ \t;]*(?:/[/*]|[\r\n]|\Z)))
    | (?:[ \t\f\v]+|{_SPLICE})*+(?:
      (?P<string>(?:u8|[uUL])?(?:
          R"(?P<delimiter>[^\s()\\]{{0,16}})\(.*?(?:\)(?P=delimiter)"|\Z)
        | "(?:[^"\\\r\n]|\\\r\n|\\.)*+"?))
    | (?P<char>(?:u8|[uUL])?'(?:[^'\\\r\n]|\\.){{1,16}}')
    | (?P<name>(?:[^\W\d]|\$)[\w$]*)
    | (?P<newline>[\r\n]+)
    | (?P<comment>//(?:{_SPLICE}|[^\r\n])*+|/\*.*?(?:\*/|\Z))
    | (?P<number>\.?\d(?:[eEpP][+-]|'\w|[\w.])*+)
    | (?P<punctuation><<<|>>>|<<=|>>=|\.\.\.|::|->|\+\+|--|<<|>>|&&|\|\||\#\#|[-+*/%&|^<>=!]=|.)
    | \Z)""",
    re.VERBOSE | re.DOTALL,
)
_ROUGH_TOKEN = re.compile(r"[\w.]+|\S")
_KEYWORDS = ("return", "else", "do", "case", "namespace", "using", "typename", "typedef", "const")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_OPENS_CONDITIONAL = ("if", "ifdef", "ifndef")
_CONTINUES_CONDITIONAL = ("elif", "elifdef", "elifndef", "else")


class Span(NamedTuple):
    """The characters of `file.text` from `start` up to `end`."""

    file: SourceFile
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    @property
    def tokens(self) -> list[Token]:
        starts = self.file.token_starts
        return self.file.tokens[bisect_left(starts, self.start) : bisect_left(starts, self.end)]

    @property
    def line(self) -> int:
        return self.file.position(self.start)[0]

    @property
    def first(self) -> Token:
        """The token at its start. If none is there, it is one whose text is empty."""
        return self.file.token_at(self.start) or self.file.end

    def contains(self, other: Where) -> bool:
        return other.file is self.file and self.start <= other.start and other.end <= self.end


@dataclass(eq=False, slots=True, repr=False)
class Token:
    file: SourceFile
    kind: Kind
    text: str
    start: int
    end: int
    index: int = -1
    directive: Directive | None = None
    """The directive that this token is part of."""
    branch: Directive | None = None
    """The innermost `#if`, `#elif` or `#else` that it lies under. Include guards do not count."""
    partner: Token | None = None
    """The bracket that matches this `(`, `[`, `{`, `)`, `]` or `}`."""
    _opening: Token | None = None

    def __repr__(self) -> str:
        return f"<{self.text!r} at {self.file.path}:{self.line}>"

    @property
    def next(self) -> Token:
        """The next token of its directive, or of the code. At the end, one whose text is empty."""
        return self.neighbour(1)

    @property
    def previous(self) -> Token:
        return self.neighbour(-1)

    @property
    def enclosing(self) -> Token | None:
        """The innermost open bracket around it. In a directive, only the `#` sees the code's."""
        found = self._opening
        return found if not found or found.partner else found.enclosing

    @property
    def in_macro_body(self) -> bool:
        body = self.directive.body if self.directive else None
        return bool(body and self.index >= body[0].index)

    @property
    def is_code(self) -> bool:
        """False in conditions, includes, pragmas and the heads of macros."""
        return not self.directive or self.in_macro_body

    @property
    def is_member(self) -> bool:
        return self.previous.text in (".", "->")

    @property
    def is_pasted(self) -> bool:
        """Whether `##` joins it to another. In `, ## name` it does not."""
        before = self.previous
        return self.next.text == "##" or (before.text == "##" and before.previous.text != ",")

    @property
    def is_parameter(self) -> bool:
        """Whether it is one of the macro's that it stands in."""
        return bool(self.directive and self.text in (self.directive.parameters or ()))

    @property
    def qualifier(self) -> str:
        """The `std` of `std::min`. It is empty for `min` and for `::min`."""
        outer = self.previous.previous
        is_scope = (outer.kind == "name" or outer.text == ">") and outer.text not in _KEYWORDS
        return outer.text if self.previous.text == "::" and is_scope else ""

    @property
    def branches(self) -> Iterator[Directive]:
        """All the conditional branches around it, from the innermost."""
        branch = self.branch
        while branch:
            yield branch
            branch = branch.branch

    def is_under(self, pattern: str) -> bool:
        """Whether a condition of one of the conditionals around it has a word like that."""
        return any(branch.tests(pattern) for branch in self.branches)

    @property
    def line(self) -> int:
        return self.file.position(self.start)[0]

    def neighbour(self, step: int) -> Token:
        tokens, index = self.file.tokens, self.index + step
        while self.index >= 0 and 0 <= index < len(tokens):
            if tokens[index].directive is self.directive:
                return tokens[index]
            if self.directive:
                break
            index += step
        return self.file.end


Where = Token | Span


def span(first: Where, last: Where | None = None) -> Span:
    """From the start of `first` to the end of `last`."""
    return Span(first.file, first.start, (last or first).end)


@dataclass(eq=False)
class Directive:
    hash: Token
    branch: Directive | None
    """The conditional branch that holds this directive."""
    name: str = ""
    tokens: list[Token] = field(default_factory=list)
    """Those after the name."""
    chain: list[Directive] = field(default_factory=list)
    """For a conditional: its `#if`, each `#elif` and `#else`, and its `#endif`."""
    end: int = 0
    """Where the line after it starts."""

    @property
    def span(self) -> Span:
        return span(self.hash, self.tokens[-1] if self.tokens else self.hash.next)

    @property
    def header(self) -> str | None:
        """What an `#include` names, without the quotes or angle brackets."""
        named = self.name == "include" and self.tokens and self.tokens[0].kind == "header"
        return self.tokens[0].text[1:-1] if named else None

    @property
    def macro(self) -> Token | None:
        """The name that a `#define` defines."""
        return self.tokens[0] if self.name == "define" and self.tokens else None

    def tests(self, pattern: str) -> bool:
        """Whether a condition of its chain has a word like that."""
        return any(re.search(pattern, word.text) for test in self.chain for word in test.tokens)

    @cached_property
    def parameters(self) -> list[str] | None:
        """Those of a function-like macro."""
        opening = self.macro.next if self.macro else None
        if not opening or opening.text != "(" or opening.start != self.tokens[0].end:
            return None
        inside = span(opening, opening.partner).tokens[1:-1]
        return [token.text for token in inside if token.text != ","]

    @cached_property
    def body(self) -> list[Token]:
        """What a `#define` stands for."""
        if not self.macro:
            return []
        last = self.macro if self.parameters is None else self.tokens[1].partner or self.tokens[-1]
        return self.tokens[last.index - self.macro.index + 1 :]


class SourceFile:
    """One of the user's files. `tokens` has those of all branches and directives."""

    def __init__(self, path: Path, form: SourceText) -> None:
        self.path = path
        self.suffix = path.suffix.lower()
        self.form = form
        self.text = form.text
        self.tokens: list[Token] = []
        self.comments: list[Span] = []
        self.directives: list[Directive] = []
        self.names: dict[str, list[Token]] = {}
        """Each identifier and keyword, with its occurrences."""
        self.guard: Directive | None = None
        """The `#ifndef` of the file's include guard."""
        self.end = Token(self, "end", "", len(self.text), len(self.text))
        # The rough count takes a fraction of the time of a scan.
        too_many = islice(_ROUGH_TOKEN.finditer(self.text), MAX_TOKENS, None)
        if len(self.text) > MAX_TOKENS and any(too_many):
            raise WorkbenchError(f"{path} is over the limit of {MAX_TOKENS:,} tokens a file")
        self._scan()
        self._link_branches()
        self._pair_brackets()

    def __repr__(self) -> str:
        return f"SourceFile({str(self.path)!r})"

    def named(self, *names: str) -> list[Token]:
        """The occurrences of these identifiers, in order."""
        found = [token for name in names for token in self.names.get(name, ())]
        return sorted(found, key=lambda token: token.start) if len(names) > 1 else found

    def token_at(self, offset: int) -> Token | None:
        index = bisect_right(self.token_starts, offset) - 1
        return self.tokens[index] if index >= 0 and offset < self.tokens[index].end else None

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, from 1."""
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def line_text(self, line: int) -> str:
        end = self.line_starts[line] if line < len(self.line_starts) else len(self.text)
        return self.text[self.line_starts[line - 1] : end].rstrip("\r\n")

    def indent(self, where: Where) -> str:
        """The blanks that start the line of `where`."""
        text = self.line_text(self.position(where.start)[0])
        return text[: len(text) - len(text.lstrip(" \t"))]

    @cached_property
    def newline(self) -> str:
        found = LINE_END.search(self.text)
        return found[0] if found else "\n"

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in LINE_END.finditer(self.text))]

    @cached_property
    def token_starts(self) -> list[int]:
        return [token.start for token in self.tokens]

    def _scan(self) -> None:
        tokens, names, directive, starts_line = self.tokens, self.names, None, True
        for found in _TOKEN.finditer(self.text):
            kind: Any = found.lastgroup
            if kind == "newline" or kind is None:
                if directive:
                    self._close(directive, found.start(kind) if kind else found.end())
                directive, starts_line = None, True
            elif kind == "comment":
                self.comments.append(Span(self, *found.span(kind)))
            else:
                text, end = found[kind], found.end()
                token = Token(self, kind, text, end - len(text), end, len(tokens), directive)
                if kind == "name":
                    names.setdefault(text, []).append(token)
                elif starts_line and text == "#":
                    token.directive = directive = Directive(token, None)
                tokens.append(token)
                starts_line = False

    def _close(self, directive: Directive, end: int) -> None:
        first = directive.hash.index + 2
        line_end = LINE_END.match(self.text, end)
        directive.end = line_end.end() if line_end else end
        directive.name = self.tokens[first - 1].text if first <= len(self.tokens) else ""
        directive.tokens = self.tokens[first:]
        self.directives.append(directive)

    def _link_branches(self) -> None:
        chains: list[list[Directive]] = []
        for directive in self.directives:
            if directive.name in _OPENS_CONDITIONAL:
                chains.append(directive.chain)
                self._limit_nesting(len(chains), directive.hash)
            elif not chains or directive.name not in (*_CONTINUES_CONDITIONAL, "endif"):
                continue
            directive.chain = chains.pop() if directive.name == "endif" else chains[-1]
            directive.chain.append(directive)
        self.guard = self._find_guard()
        branch: Directive | None = None
        starts = [*(own.hash.index for own in self.directives), len(self.tokens)]
        for own, (start, end) in zip(self.directives, pairwise(starts), strict=True):
            is_conditional = own.chain and own.chain[0] is not self.guard
            is_later = is_conditional and own is not own.chain[0]
            own.branch = own.chain[0].branch if is_later else branch
            if is_conditional:
                branch = own.branch if own.name == "endif" else own
            for token in self.tokens[start:end] if branch or own.branch else ():
                token.branch = own.branch if token.directive else branch

    def _find_guard(self) -> Directive | None:
        leading = [found for found in self.directives[:3] if found.name != "pragma"][:2]
        if len(leading) < 2 or len(leading[0].chain) != 2 or not leading[1].macro:
            return None
        test, macro = leading[0], leading[1].macro.text
        words = [token.text for token in test.tokens if token.text not in "()"]
        if [test.name, *words] not in (["ifndef", macro], ["if", "!", "defined", macro]):
            return None
        outside = self.tokens[: test.hash.index] + self.tokens[test.chain[1].hash.index :]
        directives = (token.directive for token in outside)
        is_whole = all(one and (not one.chain or one.chain is test.chain) for one in directives)
        return test if is_whole else None

    def _pair_brackets(self) -> None:
        """Each directive pairs by itself, and each branch starts from the state at its `#if`."""
        code: list[Token] = []
        stack, at_if = code, {}
        for token in self.tokens:
            own = token.directive
            if not own or token is own.hash:
                stack = code
            token._opening = opening = stack[-1] if stack else None
            if token.text in _CLOSERS:
                stack.append(token)
                self._limit_nesting(len(stack), token)
            elif opening and token.text == _CLOSERS[opening.text]:
                token.partner, opening.partner = stack.pop(), token
                token._opening = opening._opening
            elif own and token is own.hash:
                stack = []
                if own.name in _OPENS_CONDITIONAL:
                    at_if[own] = code.copy()
                elif own.chain and own.name != "endif":
                    code = at_if[own.chain[0]].copy()

    def _limit_nesting(self, depth: int, token: Token) -> None:
        if depth > MAX_NESTING:
            limit = f"the limit of {MAX_NESTING} levels"
            raise WorkbenchError(f"{self.path}:{token.line}: nested deeper than {limit}")
