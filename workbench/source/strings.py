"""The text of string literals, with the place in the file of each of its characters."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from workbench.source.tokens import SourceFile, Span, Token

_RAW = re.compile(r'(?:u8)?R"([^(]*)\((.*)\)\1"', re.DOTALL)
_PLAIN = re.compile(r'(?:u8)?"(.*)"', re.DOTALL)
_PIECE = re.compile(r"\\\r?\n|\\?.", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": "", "\r\n": ""}


@dataclass(frozen=True)
class Literal:
    """One raw literal, or plain ones that stand side by side."""

    token: Token
    text: str
    starts: tuple[int, ...]
    """The offset of each character's spelling, and then that of the end."""
    ends: tuple[int, ...]
    is_raw: bool

    def span(self, start: int, end: int) -> Span:
        first = self.starts[start]
        return Span(self.token.file, first, self.ends[end - 1] if end > start else first)

    def spell(self, text: str) -> str:
        """`text`, as it must be written within this literal."""
        return text if self.is_raw else re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n")


def text_of(token: Token) -> str:
    if raw := _RAW.fullmatch(token.text):
        return raw[2]
    return "".join(map(_character, _PIECE.findall(token.text[1:-1])))


def _character(spelling: str) -> str:
    return spelling if len(spelling) == 1 else _ESCAPES.get(spelling[1:], spelling[1])


def literals(file: SourceFile) -> Iterator[Literal]:
    for token in file.tokens:
        if token.kind != "string" or not token.is_code:
            continue
        if raw := _RAW.fullmatch(token.text):
            places = range(token.start + raw.start(2), token.start + raw.end(2) + 1)
            yield Literal(token, raw[2], tuple(places), tuple(places[1:]), is_raw=True)
        elif _PLAIN.fullmatch(token.text) and not _PLAIN.fullmatch(token.previous.text):
            yield _joined(token)


def _joined(first: Token) -> Literal:
    text, starts, ends, token, end = [], [], [], first, first.start
    while plain := _PLAIN.fullmatch(token.text):
        for piece in _PIECE.finditer(token.text, *plain.span(1)):
            if character := _character(piece[0]):
                text.append(character)
                starts.append(token.start + piece.start())
                ends.append(token.start + piece.end())
        token, end = token.next, token.end - 1
    return Literal(first, "".join(text), (*starts, end), tuple(ends), is_raw=False)
