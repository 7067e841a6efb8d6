"""Calls, launches and functions, recognised from tokens alone, so also in macros and dead code."""

from bisect import bisect_right
from collections.abc import Set
from dataclasses import dataclass
from typing import NamedTuple

from workbench.source.memo import remembered
from workbench.source.tokens import SourceFile, Span, Token, Where, span

NULLS = ("0", "NULL", "nullptr")

_LONGEST_TEMPLATE_LIST = 200
_NOT_IN_TEMPLATE_LIST = frozenset({"", ";", "{", "}", ")", "]", "&&", "||", "?", "<<<"})
_BEFORE_OPERANDS = ("return", "else", "if", "while", "do")
_NOT_A_FUNCTION_NAME = frozenset(
    {"__attribute__", "__launch_bounds__", "__align__", "__declspec", "__cluster_dims__"}
    | {"__maxnreg__", "alignas", "decltype", "noexcept", "throw", "requires", "sizeof"}
)


class Call(NamedTuple):
    name: Token
    template_arguments: list[Span]
    opening: Token
    closing: Token
    arguments: list[Span]

    @property
    def span(self) -> Span:
        return span(self.name, self.closing)


class Launch(NamedTuple):
    """`kernel<<<configuration>>>(arguments)`."""

    kernel: Token
    """The last name before the chevrons and any template arguments."""
    opening: Span
    closing: Span
    configuration: list[Span]
    arguments: list[Span]


@dataclass(frozen=True, eq=False)
class Function:
    """A definition outside macros. Lambdas are part of the function that holds them."""

    name: Token
    head: Span
    """From the start of the declaration up to the body."""
    parameters: list[Span]
    body: Span
    is_kernel: bool
    on_device: bool
    """Whether it is marked `__global__` or `__device__`, directly or by a macro of its file."""


def call_at(name: Token) -> Call | None:
    """The call `name(...)` or `name<...>(...)`. A declaration looks the same."""
    opening, template_arguments = name.next, []
    if opening.text == "<" and (end := template_end(opening)):
        opening, template_arguments = end.next, split(opening, end)
    closing = opening.partner
    if opening.text != "(" or not closing:
        return None
    return Call(name, template_arguments, opening, closing, split(opening, closing))


def split(opening: Token, closing: Token) -> list[Span]:
    """The comma-separated parts between two tokens, without the blanks around them."""
    parts, first = [], opening.next
    token = first
    while token.text and token.index < closing.index:
        if token.text == ",":
            parts.append(_up_to(first, token))
            first = token.next
        elif token.text in ("(", "[", "{"):
            token = token.partner or token
        elif token.text == "<" and token.previous.kind == "name" and (end := template_end(token)):
            token = end if end.index < closing.index and _may_end_template(end) else token
        token = token.next
    return [*parts, _up_to(first, closing)] if parts or first is not closing else []


def _may_end_template(end: Token) -> bool:
    follower = end.next
    if follower.kind == "name":  # `pair<a, b> name`, unlike `a < b, c > d`.
        return end.previous.end == end.start and follower.start > end.end
    return follower.text in ("(", "::", "{", ",", ")", "&", "*", "&&", ">", ">>", ">>>", "...")


def _up_to(first: Token, stop: Token) -> Span:
    return Span(first.file, stop.start, stop.start) if first is stop else span(first, stop.previous)


def template_end(opening: Token) -> Token | None:
    """The token that closes the `<`, if it can open a template list. It may be a `>>`."""
    return _other_angle(opening, _NOT_IN_TEMPLATE_LIST, step=1)


def before_template(last: Token) -> Token:
    """The name of `name<...>`, given the `>`. Any other token is returned as it is."""
    start = last.text.startswith(">") and _other_angle(last, {"", ";", "{", "}", "(", "["}, step=-1)
    return start.previous if start and start.previous.kind == "name" else last


def _other_angle(token: Token, stops: Set[str], step: int) -> Token | None:
    depth = 0
    for _ in range(_LONGEST_TEMPLATE_LIST):
        if token.text in stops:
            break
        depth += step * {"<": 1, ">": -1, ">>": -2, ">>>": -3}.get(token.text, 0)
        if depth <= 0:
            return token if token.text in ("<", ">", ">>", ">>>") else None
        token = (token.partner or token).neighbour(step)
    return None


def operand_start(last: Token) -> Token:
    """The first token of an expression such as `a[i].b->c()`, given its last."""
    token = last
    while True:
        before = token.previous
        is_operand = before.previous.kind == "name" or before.previous.text in (")", "]")
        if token.text in (")", "]") and (partner := token.partner):
            token, before = partner, before_template(partner.previous)
            is_name = before.kind == "name" and before.text not in _BEFORE_OPERANDS
            if not (is_name or before.text == "]"):
                return token
            token = before
        elif before.text in (".", "->", "::", "##") and is_operand:
            token = before.previous
        else:
            return token


def launches(file: SourceFile) -> list[Launch]:
    """All kernel launches, also those whose chevrons are spaced as in `<< <`."""
    found = (_launch_at(token) for token in file.tokens if token.text in ("<<<", "<<"))
    return [launch for launch in found if launch]


def _launch_at(first: Token) -> Launch | None:
    before = first.previous
    if first.text == "<<" and before.text == "<":
        first, before = before, before.previous
    opened = _chevrons(first, "<")
    if not opened or before.text == "operator":
        return None
    token = opened.next
    while token.text not in ("", ";", ")"):
        closed = _chevrons(token, ">")
        if closed and not closed.next.text.startswith(">"):
            call = closed.next
            arguments = split(call, call.partner) if call.text == "(" and call.partner else []
            chevrons = span(first, opened), span(token, closed)
            return Launch(before_template(before), *chevrons, split(opened, token), arguments)
        token = ((token.text in ("(", "[", "{") and token.partner) or token).next
    return None


def _chevrons(token: Token, sign: str) -> Token | None:
    """The last of the tokens, from this one on, that spell `sign` three times."""
    text = token.text
    while text in (sign, sign * 2) and token.next.text:
        token = token.next
        text += token.text
    return token if text == sign * 3 else None


def function_at(where: Where) -> Function | None:
    """The definition whose head or body holds `where`."""
    found = functions(where.file)
    index = bisect_right(found, where.start, key=lambda function: function.head.start) - 1
    return found[index] if index >= 0 and where.start < found[index].body.end else None


@remembered
def functions(file: SourceFile) -> list[Function]:
    """The file's function definitions, in order, also those in classes and namespaces."""
    found: list[Function] = []
    token = next((token for token in file.tokens if not token.directive), file.end)
    first, call, in_initialisers = token, None, False
    while token.text:
        closing = token.partner
        if token.text == "(" and closing:
            if not in_initialisers and (name := _declared_name(token)):
                call = Call(name, [], token, closing, [])
            token = closing
        elif token.text == ":" and call:
            in_initialisers = True
        elif token.text == "{" and closing and in_initialisers and token.previous.kind == "name":
            token = closing
        elif token.text in (";", "{", "}", ":"):
            if token.text == "{" and closing and call:
                found.append(_function(first, call, span(token, closing)))
                token = closing
            if token.text != ":" or token.previous is first:
                first, call, in_initialisers = token.next, None, False
        elif token.text in ("namespace", "class", "struct") and token.previous.text != "(":
            call = None
        token = token.next
    return found


def _declared_name(opening: Token) -> Token | None:
    name = opening.previous
    for token in (name, name.previous, name.previous.previous):
        if token.text == "operator":
            return token
    name = before_template(name)
    return name if name.kind == "name" and name.text not in _NOT_A_FUNCTION_NAME else None


def _function(first: Token, call: Call, body: Span) -> Function:
    file = first.file
    words = {token.text for token in span(first, call.name).tokens}
    for word in list(words):
        for token in file.names.get(word, ())[:8]:
            if token.directive and token.directive.macro is token:
                words.update(part.text for part in token.directive.body)
    is_kernel = "__global__" in words
    head, parameters = Span(file, first.start, body.start), split(call.opening, call.closing)
    on_device = is_kernel or "__device__" in words
    return Function(call.name, head, parameters, body, is_kernel, on_device)
