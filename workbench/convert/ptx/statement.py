"""Reads a GNU `asm` statement from tokens, so also in macros and in inactive branches."""

import json
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from workbench.analysis.nodes import Node
from workbench.convert.unit import Unit
from workbench.source.memo import remembered
from workbench.source.strings import text_of
from workbench.source.syntax import call_at
from workbench.source.tokens import Directive, Span, Token, span

KEYWORDS = ("asm", "__asm", "__asm__")

_QUALIFIERS = ("volatile", "__volatile", "__volatile__", "inline", "__inline__", "goto")
_CASTS = ("reinterpret_cast", "static_cast", "const_cast", "sizeof")
_MAX_MACRO_DEPTH = 8


@dataclass(frozen=True)
class Binding:
    """One operand, such as `"+r"(sum)`."""

    constraint: str
    expression: Span
    is_integer: bool = False

    @property
    def is_output(self) -> bool:
        return self.constraint.startswith(("=", "+"))

    @property
    def letter(self) -> str:
        return self.constraint.lstrip("=+&%")

    @property
    def integer(self) -> int | None:
        """Its value, if it is a plain integer literal."""
        found = re.fullmatch(r"(0|[1-9][0-9]{0,19}|0[xX][0-9a-fA-F]+)[uUlL]*", self.expression.text)
        return int(found[1], 0) if found else None

    @cached_property
    def has_macro_parameter(self) -> bool:
        return any(token.is_parameter for token in self.expression.tokens)

    @cached_property
    def may_have_effects(self) -> bool:
        """Whether evaluating it twice may differ from evaluating it once."""
        return self.has_macro_parameter or any(map(_has_effect, self.expression.tokens))

    @property
    def may_be_pointer(self) -> bool:
        """A 64-bit operand may be, unless the compiler says that it is an integer."""
        return self.letter == "l" and self.integer is None and not self.is_integer

    @cached_property
    def outer_signs(self) -> set[str]:
        """Its operators that lie outside all brackets, and bind less tightly than a call."""
        tokens = self.expression.tokens
        outer = (t for t in tokens if t.enclosing is tokens[0].enclosing and not t.partner)
        signs = {token.text for token in outer if token.kind == "punctuation"} - {".", "->", "::"}
        return signs | {"cast"} if tokens[0].text == "(" else signs


def _has_effect(token: Token) -> bool:
    if token.text == "(":
        before = token.previous
        return (before.kind == "name" and before.text not in _CASTS) or before.text in (">", "]")
    is_assignment = token.text.endswith("=") and token.text not in ("==", "!=", "<=", ">=")
    return token.text in ("++", "--") or (token.kind == "punctuation" and is_assignment)


@dataclass(eq=False)
class AsmStatement:
    keyword: Token
    closing: Token
    variants: dict[str, str] = field(default_factory=dict)
    """The template, under the key "". Where a macro's arguments are part of it, one for each use
    of the macro, under the C++ condition that tells that use from the others."""
    constraints: dict[str, list[str]] = field(default_factory=dict)
    """Those of the operands in each variant, since a macro's arguments may choose them too."""
    pieces: list[tuple[Token, int]] = field(default_factory=list)
    """The template's tokens, each with the offset in the template at which its text ends."""
    bindings: list[Binding] = field(default_factory=list)
    clobbers_memory: bool = False
    problem: str | None = None
    """Why the statement could not be read whole."""

    @property
    def template(self) -> str:
        return next(iter(self.variants.values()))

    @property
    def span(self) -> Span:
        return span(self.keyword, self.closing)

    def choose(self, variant: str) -> None:
        """Give the operands the constraints that they have in this variant."""
        for index, constraint in enumerate(self.constraints[variant]):
            self.bindings[index] = replace(self.bindings[index], constraint=constraint)


@remembered
def statements(unit: Unit) -> list[AsmStatement]:
    return [found for one in unit.named(*KEYWORDS) if one.is_code and (found := _read(one, unit))]


def _read(keyword: Token, unit: Unit) -> AsmStatement | None:
    opening = keyword.next
    while opening.text in _QUALIFIERS:
        opening = opening.next
    closing = opening.partner
    if opening.text != "(" or not closing:
        return None
    statement = AsmStatement(keyword, closing)
    template, outputs, inputs, clobbers = _sections(opening, closing)[:4]
    _read_variants(statement, template, _read_bindings(statement, outputs + inputs, unit), unit)
    statement.clobbers_memory = any(token.text == '"memory"' for token in clobbers)
    if any(token.directive is not keyword.directive for token in statement.span.tokens):
        statement.problem = "a preprocessor directive splits the statement"
    return statement


def _sections(opening: Token, closing: Token) -> list[list[Token]]:
    """The tokens between the colons. A `(` stands for all up to its partner."""
    sections: list[list[Token]] = [[]]
    token = opening.next
    while token.text and token.index < closing.index:
        if token.text in (":", "::"):
            sections += [[] for _ in token.text]
        else:
            sections[-1].append(token)
        token = ((token.text == "(" and token.partner) or token).next
    return [*sections, [], [], []]


@remembered
def _compiled(unit: Unit) -> dict[Token | None, list[Node]]:
    """Each statement in all instances. Those of macros are left out: they may get any type."""
    found: dict[Token | None, list[Node]] = {}
    for node in unit.passes.of("GCCAsmStmt"):
        if "macro" not in node.flags and node.token and not node.token.directive:
            found.setdefault(node.token, []).append(node)
    return found


def _read_bindings(statement: AsmStatement, tokens: list[Token], unit: Unit) -> list[list[Token]]:
    """Returns the tokens of each one's constraint."""
    constraints: list[list[Token]] = [[]]
    compiled = _compiled(unit).get(statement.keyword, [])
    for token in tokens:
        if token.text == "(" and constraints[-1] and token.partner not in (None, token.next):
            expression = span(token.next, (token.partner or token).previous)
            types = [one.children[len(statement.bindings)].unconverted.type for one in compiled]
            is_integer = bool(types) and all(found.is_integer for found in types)
            statement.bindings.append(Binding("", expression, is_integer))
            constraints.append([])
        elif token.is_parameter or _string(token, unit) is not None:
            constraints[-1].append(token)
        elif token.text not in (",", "#"):
            statement.problem = f"its operands are built by the macro `{token.text}`"
            break
    if constraints.pop() and not statement.problem:
        statement.problem = "its operands are built by a macro's argument"
    return constraints


def _read_variants(
    statement: AsmStatement, tokens: list[Token], constraints: list[list[Token]], unit: Unit
) -> None:
    directive = statement.keyword.directive
    built = [token for token in chain(tokens, *constraints) if token.is_parameter]
    uses = _macro_arguments(directive, unit) if directive and built else []
    quoted = (token for token in tokens if token.is_parameter and token.previous.text == "#")
    numbers = [one for one in quoted if uses and all(_is_number(use[one.text]) for use in uses)]
    known = {token: f"%{len(statement.bindings) + i}" for i, token in enumerate(numbers)}
    statement.bindings += [Binding("n", span(token)) for token in numbers]
    for use in uses or [{}]:
        texts = {t: _argument_text(t, use.get(t.text), unit) for t in built if t not in numbers}
        tests = (_holds_text(token, text or "") for token, text in texts.items())
        condition = " && ".join(dict.fromkeys(tests))
        own = [_join(statement, one, texts, unit) for one in constraints]
        statement.constraints[condition] = own
        statement.variants[condition] = _join(statement, tokens, {**known, **texts}, unit)
        statement.choose(condition)


def _join(
    statement: AsmStatement, tokens: list[Token], known: dict[Token, str | None], unit: Unit
) -> str:
    template, statement.pieces = "", []
    for token in tokens:
        text = known[token] if token in known else _string(token, unit)
        if text is None and token.text not in ("#", "("):
            text = "unknown"
            statement.problem = f"its text is built from `{token.text}` by the preprocessor"
        template += text or ""
        statement.pieces.append((token, len(template)))
    return template


def _macro_arguments(directive: Directive, unit: Unit) -> list[dict[str, Span]]:
    """Those of each use of the macro, by parameter. Empty if some use hides them."""
    macro, parameters = directive.tokens[0], directive.parameters or []
    names = unit.named(macro.text)
    calls = [call_at(name) for name in names if name.is_code]
    if not all(call and len(call.arguments) == len(parameters) for call in calls):
        return []
    return [dict(zip(parameters, call.arguments, strict=True)) for call in calls if call]


def _is_number(argument: Span) -> bool:
    kinds = {token.kind for token in argument.tokens}
    return "number" in kinds and kinds <= {"number", "punctuation"}


def _argument_text(parameter: Token, argument: Span | None, unit: Unit) -> str | None:
    """What `parameter`, or `#parameter`, adds to the template when it is given `argument`."""
    tokens = argument.tokens if argument else []
    if argument is None or any(token.is_parameter for token in tokens):
        return None
    if parameter.previous.text == "#":
        is_expanded = any(token.directive and token.text in unit.macros for token in tokens)
        return None if is_expanded else " ".join(argument.text.split())
    return _strings(tokens, unit)


def _holds_text(parameter: Token, text: str) -> str:
    spelled = "#" * (parameter.previous.text == "#") + parameter.text
    return f"!__builtin_strcmp({spelled}, {json.dumps(text)})"


def _string(token: Token, unit: Unit, depth: int = 0) -> str | None:
    """The text of a string literal, or of a macro that stands for string literals."""
    if token.kind == "string":
        return text_of(token).replace("\r", "\n")
    if depth > _MAX_MACRO_DEPTH or token.is_parameter:
        return None
    definitions = unit.macros.get(token.text, [])
    if len(definitions) > 1:
        definitions = [found for found in definitions if not unit.is_inactive(found.hash)]
    if len(definitions) != 1 or definitions[0].parameters is not None:
        return None
    return _strings(definitions[0].body, unit, depth + 1)


def _strings(tokens: list[Token], unit: Unit, depth: int = 0) -> str | None:
    texts = [_string(token, unit, depth) for token in tokens]
    return None if None in texts else "".join(filter(None, texts))
