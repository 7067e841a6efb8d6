"""Signs, in tokens, of a syntax error. They decide whether a parse is worth while."""

from collections.abc import Iterator

from workbench.convert.declarations import BUILT_IN_TYPES
from workbench.convert.unit import Unit
from workbench.source.tokens import SourceFile, Span, Token, Where

_BRACKETS = frozenset("()[]{}")
_OPERATORS = frozenset({"=", "+", "-", "/", "%", "|", "^", "==", "!=", "<=", ">=", "||", "?", "."})
_ASSIGNMENTS = frozenset({"=", "+=", "-=", "*=", "/=", "|=", "&="})
_BEFORE_OPERAND = _OPERATORS | _ASSIGNMENTS | {"*", "->", "<<", "++", "--", "return"}
_SUFFIXES = frozenset(
    {"const", "volatile", "noexcept", "override", "final", "mutable", "try", "requires", "asm"}
    | {
        "throw",
        "and",
        "or",
        "xor",
        "restrict",
        "__restrict",
        "__restrict__",
        "__attribute__",
        "__device__",
    }
)
_PREFIXES = _SUFFIXES | BUILT_IN_TYPES | {"new", "sizeof", "typename", "template", "not", "struct"}
_TAKE_PARENTHESES = frozenset(
    {"if", "for", "while", "switch", "constexpr", "decltype", "alignas", "new", "_Pragma"}
    | {"__launch_bounds__", "__align__", "__attribute__", "__declspec", "__cluster_dims__"}
)


def may_not_parse(unit: Unit) -> bool:
    return any(True for file in unit.files for _ in (*sure_damage(unit, file), *_gaps(unit, file)))


def sure_damage(unit: Unit, file: SourceFile) -> Iterator[tuple[Where, str]]:
    """What no header could mend, with its description."""
    for comment in file.comments[-1:]:
        if comment.text.startswith("/*") and not comment.text[2:].endswith("*/"):
            yield Span(file, comment.start, comment.start), "this comment never ends"
    for directive in file.directives:
        if directive.chain and directive.chain[-1].name != "endif":
            yield directive.hash, f"this #{directive.name} has no #endif"
        elif directive.name in ("else", "elif", "endif") and not directive.chain:
            yield directive.hash, f"this #{directive.name} has no #if"


def lone_brackets(file: SourceFile) -> list[Token]:
    return [t for t in file.tokens if t.text in _BRACKETS and t.index not in file.partners]


def _gaps(unit: Unit, file: SourceFile) -> Iterator[Token]:
    """A bracket with no partner, a string with no end, and neighbours with nothing to join them."""
    yield from (token for token in lone_brackets(file) if not token.directive)
    before = file.end
    for token in file.tokens:
        if token.directive:
            before = file.end
            continue
        if token.kind == "name":
            is_gap = (
                before.text not in (";", ",", "(")
                and _ends_operand(unit, before)
                and not _may_follow_operand(unit, token, before)
            )
        elif token.text == "}":
            is_gap = before.text != ";" and _ends_operand(unit, before) and _is_block(token)
        elif token.text in (";", ")", ","):
            is_gap = before.text in _OPERATORS and "[" not in before.previous.text
        else:
            is_gap = token.kind == "string" and not token.text[1:].endswith('"')
        if is_gap and not unit.is_likely_inactive(token):
            yield token
        before = token


def _is_macro(unit: Unit, name: Token) -> bool:
    return name.text in unit.macros or (name.text.isupper() and len(name.text) > 2)


def _ends_operand(unit: Unit, token: Token) -> bool:
    if token.kind == "name":
        is_led = token.previous.text in _BEFORE_OPERAND or token.previous.text in BUILT_IN_TYPES
        is_word = token.text in _PREFIXES or token.text.startswith("__") or _is_macro(unit, token)
        return is_led and not is_word and token.next.line > token.line
    opening = token.partner if token.text in (")", "]") else None
    if not opening:
        return token.kind in ("number", "char")
    lead = opening.previous
    if lead.kind == "name" and lead.text not in ("return", "else"):
        is_keyword = lead.text in _TAKE_PARENTHESES or lead.text == "delete"
        return not is_keyword and not (token.text == ")" and _is_macro(unit, lead))
    return lead.text in ("]", ">>>") or token.previous.kind == "number"


def _may_follow_operand(unit: Unit, name: Token, before: Token) -> bool:
    return name.text in _SUFFIXES or (_is_macro(unit, name) and name.line == before.line)


def _is_block(closing: Token) -> bool:
    opening = closing.partner
    if not opening:
        return False
    inside = closing.file.text[opening.start : closing.start]
    return ";" in inside or (opening.previous.text == ")" and "=" in inside)
