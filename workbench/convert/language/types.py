"""The arithmetic and vector types of names and expressions, as far as tokens tell."""

import re
from collections.abc import Collection, Sequence

from workbench.convert.unit import Unit
from workbench.convert.warps.variables import variable_of
from workbench.source.syntax import call_at, template_end
from workbench.source.tokens import Token

SIZES = {
    "bool": 1,
    "char": 1,
    "unsigned char": 1,
    "short": 2,
    "unsigned short": 2,
    "int": 4,
    "unsigned": 4,
    "long": 8,
    "long long": 8,
    "unsigned long": 8,
    "unsigned long long": 8,
    "float": 4,
    "double": 8,
}
"""In bytes. Of two types in one operation, the later gives the result's."""

_NAMED = {
    "size_t": "unsigned long",
    "ptrdiff_t": "long",
    "uint": "unsigned",
    "int8_t": "char",
    "int16_t": "short",
    "int32_t": "int",
    "int64_t": "long",
    "uint8_t": "unsigned char",
    "uint16_t": "unsigned short",
    "uint32_t": "unsigned",
    "uint64_t": "unsigned long",
}
_ELEMENTS = {
    **{name: name for name in ("char", "short", "int", "long", "float", "double")},
    **{f"u{name}": f"unsigned {name}" for name in ("char", "short", "long")},
    "uint": "unsigned",
    "longlong": "long long",
    "ulonglong": "unsigned long long",
}
VECTORS = {f"{name}{n}": (element, n) for name, element in _ELEMENTS.items() for n in range(1, 5)}
"""The element type and the length of each vector type."""

COMPLEX = {
    **dict.fromkeys(("cuComplex", "cuFloatComplex", "cufftComplex"), "float2"),
    **dict.fromkeys(("hipComplex", "hipFloatComplex", "hipfftComplex"), "float2"),
    **dict.fromkeys(("cuDoubleComplex", "cufftDoubleComplex"), "double2"),
    **dict.fromkeys(("hipDoubleComplex", "hipfftDoubleComplex"), "double2"),
}
"""The libraries' names for vector types."""

_INDEXES = frozenset({"threadIdx", "blockIdx", "blockDim", "gridDim"})
_ARITHMETIC = frozenset("+-*/%&|^")
_RANKS = list(SIZES)
_DEEPEST = 12


def aliases(unit: Unit) -> dict[str, set[str]]:
    """For each name for another type, the words that it may stand for."""
    found = {name: {vector} for name, vector in COMPLEX.items()}
    for file in unit.all_files:
        for keyword in file.named("typedef", "using"):
            words, token = [], keyword.next
            while token.text not in ("", ";", "{", "(", "<"):
                words.append(token.text)
                token = token.next
            if token.text == ";" and keyword.text == "typedef" and len(words) > 1:
                found.setdefault(words[-1], set()).add(" ".join(words[:-1]))
            elif token.text == ";" and words[1:2] == ["="]:
                found.setdefault(words[0], set()).add(" ".join(words[2:]))
    for name, macros in unit.macros.items():
        for macro in macros:
            if macro.parameters is None and 0 < len(macro.body) <= 3:
                found.setdefault(name, set()).add(" ".join(token.text for token in macro.body))
    return found


def vector_types(unit: Unit, words: Collection[str], depth: int = 0) -> set[str]:
    """The vector types that the words of a declaration may name. An alias can have several."""
    found = {word for word in words if word in VECTORS}
    for word in words if depth < _DEEPEST else ():
        for meaning in unit.memo(aliases).get(word, ()):
            if "*" not in meaning:
                found |= vector_types(unit, set(meaning.split()) - {word}, depth + 1)
    return found


def named_type(unit: Unit, words: Collection[str], depth: int = 0) -> str | None:
    """The arithmetic type that the words of a declaration name, pointers and arrays aside."""
    sign = "unsigned " if "unsigned" in words else ""
    for word in ("double", "float", "bool", "char", "short", "long"):
        if word in words:
            # A set of words cannot tell `long long` from `long`; both have 64 bits.
            return sign + word
    if sign or "int" in words or "signed" in words:
        return sign.strip() or "int"
    for word in words:
        meanings = unit.memo(aliases).get(word, ())
        if word in _NAMED:
            return _NAMED[word]
        if meanings and depth < _DEEPEST and not any("*" in meaning for meaning in meanings):
            types = {named_type(unit, meaning.split(), depth + 1) for meaning in meanings}
            if len(types) == 1 and None not in types:
                return types.pop()
    return None


def type_of(unit: Unit, tokens: Sequence[Token], depth: int = 0) -> str | None:
    """The arithmetic type of an expression, or None where tokens cannot tell."""
    operands = _operands(tokens) if depth < _DEEPEST else None
    if not operands:
        return None
    types = [_of_operand(unit, operand, depth + 1) for operand in operands]
    known = [found for found in types if found]
    if len(known) < len(types):
        return None
    return known[0] if len(known) == 1 else max(*known, "int", key=_RANKS.index)


def _operands(tokens: Sequence[Token]) -> list[Sequence[Token]] | None:
    """Those that decide the type of a chain of arithmetic operations."""
    operands, start, at = [], 0, 0
    while at < len(tokens):
        token = tokens[at]
        if token.text in ("<<", ">>"):
            break
        if token.text in _ARITHMETIC and at > start and tokens[at - 1].text not in _ARITHMETIC:
            operands.append(tokens[start:at])
            start = at + 1
        elif token.text in ("(", "[") and token.partner:
            at += token.partner.index - token.index
        elif token.text == "static_cast" and (end := template_end(token.next)):
            at += end.index - token.index
        elif token.kind == "punctuation" and token.text not in (".", "->", "::", *_ARITHMETIC):
            return None
        at += 1
    return [*operands, tokens[start:at]]


def _of_operand(unit: Unit, tokens: Sequence[Token], depth: int) -> str | None:
    while tokens and tokens[0].text in ("-", "+"):
        tokens = tokens[1:]
    if not tokens:
        return None
    first, texts = tokens[0], [token.text for token in tokens]
    if first.kind == "number":
        return _of_literal(first.text)
    if first.text == "(" and first.partner:
        inside = tokens[1 : first.partner.index - first.index]
        if first.partner is tokens[-1]:
            return type_of(unit, inside, depth)
        words = [token.text for token in inside]
        return None if "*" in words else named_type(unit, words)
    if first.text == "sizeof" or texts[-3:] in (["size", "(", ")"], ["length", "(", ")"]):
        return "unsigned long" if first.text == "sizeof" or len(texts) == 5 else None
    if first.kind == "name" and (call := call_at(first)):
        named = call.template_arguments[0].tokens if call.template_arguments else [first]
        is_cast = first.text == "static_cast" or not call.template_arguments
        whole = is_cast and call.closing is tokens[-1]
        return named_type(unit, [token.text for token in named]) if whole else None
    return _of_variable(unit, tokens, depth)


def _of_variable(unit: Unit, tokens: Sequence[Token], depth: int) -> str | None:
    first, last = tokens[0], tokens[-1]
    if first.text in _INDEXES and len(tokens) == 3:
        return "unsigned"
    if len(tokens) == 1 and (macros := unit.macros.get(first.text)):
        types = {type_of(unit, macro.body, depth) for macro in macros}
        return types.pop() if len(types) == 1 else None
    if not (variable := variable_of(unit, first) if first.kind == "name" else None):
        return "int" if first.text == "warpSize" else None
    words = variable.words
    if last.previous.text == "." and last.text in ("x", "y", "z", "w"):
        vectors = vector_types(unit, words) | ({"uint3"} if "dim3" in words else set())
        return VECTORS[vectors.pop()][0] if len(vectors) == 1 else None
    if len(tokens) == 1 and "auto" in words and variable.initial:
        return type_of(unit, variable.initial.tokens, depth)
    is_element = last.text == "]" and not any(token.text in (".", "->") for token in tokens[:2])
    is_plain = len(tokens) == 1 and not words & {"*", "["}
    return named_type(unit, words) if is_element or is_plain else None


def _of_literal(text: str) -> str | None:
    text = text.lower().replace("'", "")
    if re.fullmatch(r"(?:\d*\.\d*(?:e[+-]?\d+)?|\d+e[+-]?\d+)f?", text):
        return "float" if text.endswith("f") else "double"
    if not (found := re.fullmatch(r"(0x[\da-f]+|\d+)([ul]*)", text[:40])):
        return None
    is_hex = found[1].startswith("0x")
    bits = int(found[1], 16 if is_hex else 10).bit_length()
    is_long = "l" in found[2] or bits > 31 + (is_hex or "u" in found[2])
    is_unsigned = "u" in found[2] or (is_hex and bits == (64 if is_long else 32))
    if is_long:
        return "unsigned long" if is_unsigned else "long"
    return "unsigned" if is_unsigned else "int"
