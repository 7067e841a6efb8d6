"""The program's own operators on vector types."""

import re
from dataclasses import dataclass

from workbench.convert.language.types import VECTORS, named_type, vector_types
from workbench.convert.rule import Change, after, before, replace
from workbench.convert.unit import Unit
from workbench.source.syntax import call_at, split
from workbench.source.tokens import Span, Token, span

HEADER = "cuda_compat/overloads.h"
PREFERRED = "CUDA_COMPAT_PREFERRED"


@dataclass(frozen=True)
class Parameter:
    type: str
    """As it is written."""
    name: str
    vectors: frozenset[str]
    scalar: str | None


@dataclass(frozen=True)
class Operator:
    keyword: Token
    sign: str
    parameters: tuple[Parameter, ...]
    closing: Token
    body: Span | None

    @property
    def vectors(self) -> frozenset[str]:
        return frozenset().union(*(parameter.vectors for parameter in self.parameters))

    @property
    def family(self) -> tuple[frozenset[str], str]:
        """HIP builds `a * b` and `a * 2` on `a *= b`, so these stand or fall together."""
        return self.vectors, self.sign if self.sign in ("==", "!=") else self.sign.rstrip("=")


def vector_operators(unit: Unit) -> list[Operator]:
    """Declarations and definitions that have a parameter of a vector type. For `unit.memo`."""
    keywords = (token for file in unit.all_files for token in file.named("operator"))
    found = (_operator_at(unit, keyword) for keyword in keywords)
    return [operator for operator in found if operator and operator.vectors]


def unusual_families(unit: Unit) -> set[tuple[frozenset[str], str]]:
    """Those in which some operator may do other than HIP's does. For `unit.memo`."""
    operators = unit.memo(vector_operators)
    defined = {_signature(operator) for operator in operators if operator.body}
    return {
        operator.family
        for operator in operators
        if (not _is_elementwise(operator) if operator.body else _signature(operator) not in defined)
    }


def end_of_declarator(closing: Token) -> Token:
    """The `{`, `;` or `=` after a function's parameters."""
    token = closing.next
    while token.text not in ("", "{", ";", "="):
        token = ((token.text == "(" and token.partner) or token).next
    return token


def prefer(name: Token, closing: Token, reason: str) -> Change:
    """Make the function declared at `name` win ties. `closing` ends its parameters."""
    last = end_of_declarator(closing).previous
    last = last if last.text else name.directive.tokens[-1] if name.directive else closing
    if any(token.text == "->" for token in span(closing, last).tokens):
        while name.text not in ("auto", ""):
            name = name.previous
        return replace(before(name), f"{PREFERRED} ", reason=reason, needs=[HEADER])
    return replace(after(last), f" {PREFERRED}", reason=reason, needs=[HEADER])


def _signature(operator: Operator) -> tuple[object, ...]:
    return operator.sign, *((found.vectors, found.scalar) for found in operator.parameters)


def _operator_at(unit: Unit, keyword: Token) -> Operator | None:
    opening, sign = keyword.next, ""
    while opening.text not in ("(", "") and len(sign) < 20:
        sign += opening.text
        opening = opening.next
    closing = opening.partner
    if not sign or opening.text != "(" or not closing or keyword.previous.text in (".", "->"):
        return None
    parameters = tuple(_parameter(unit, part) for part in split(opening, closing) if part.tokens)
    brace = end_of_declarator(closing)
    body = span(brace, brace.partner) if brace.text == "{" and brace.partner else None
    return Operator(keyword, sign, parameters, closing, body)


def _parameter(unit: Unit, written: Span) -> Parameter:
    tokens = written.tokens
    names = [token for token in tokens if token.kind == "name" and token.text != "const"]
    is_named = len(names) > 1 and names[-1] is tokens[-1] and names[-1].previous.text != "::"
    is_named = is_named and not named_type(unit, [names[-1].text])
    of_type = tokens[:-1] if is_named else tokens
    words = {token.text for token in of_type}
    is_value = not words & {"*", "<"}
    vectors = vector_types(unit, words | _macro_arguments(unit, of_type)) if is_value else set()
    return Parameter(
        span(of_type[0], of_type[-1]).text,
        tokens[-1].text if is_named else "",
        frozenset(vectors),
        named_type(unit, words) if is_value and not vectors else None,
    )


def _macro_arguments(unit: Unit, tokens: list[Token]) -> set[str]:
    """In a macro that defines operators: the types that its parameters stand for."""
    macro = tokens[0].directive
    parameters = macro.parameters if macro else None
    used = [token for token in tokens if token.text in (parameters or ())]
    if not macro or not macro.macro or not parameters or not used:
        return set()
    suffix = used[0].next.next.text if used[0].next.text == "##" else ""
    index = parameters.index(used[0].text)
    uses = (token for file in unit.all_files for token in file.named(macro.macro.text))
    calls = [call for use in uses if use is not macro.macro and (call := call_at(use))]
    if any(call.name.directive for call in calls) or not calls:
        return set(VECTORS) if unit.has(*VECTORS) else set()
    return {call.arguments[index].text + suffix for call in calls if index < len(call.arguments)}


def _is_elementwise(operator: Operator) -> bool:
    """Whether the body is just what HIP's operator does, in one of the usual spellings."""
    if len(operator.vectors) != 1 or len(operator.parameters) != 2 or not operator.body:
        return len(operator.parameters) == 1
    (vector,) = operator.vectors
    element, length = VECTORS[vector]
    if any(not found.vectors and found.scalar != element for found in operator.parameters):
        return False
    commutes = operator.sign in ("+", "*", "&", "|", "^")
    orders = [operator.parameters, operator.parameters[::-1]][: 1 + commutes]
    return any(_has_usual_body(operator, order, length) for order in orders)


def _has_usual_body(operator: Operator, operands: tuple[Parameter, ...], length: int) -> bool:
    steps = [
        operator.sign.join(f"{p.name}.{axis}" if p.vectors else p.name for p in operands)
        for axis in "xyzw"[:length]
    ]
    result, first = re.escape(",".join(steps)), re.escape(operator.parameters[0].name)
    usual = (
        rf"return(?:(?:make_\w+\({result}\))|\w*\{{{result}\}});"
        rf"|{re.escape(';'.join(steps))};(?:return{first};)?"
    )
    body = operator.body.tokens[1:-1] if operator.body else []
    return bool(re.fullmatch(usual, "".join(token.text for token in body)))
