from collections.abc import Iterator

from workbench.convert.language.results import is_compiled
from workbench.convert.rule import Result, report, rule
from workbench.convert.unit import Unit
from workbench.convert.warps.statements import statement_at
from workbench.convert.warps.values import integer
from workbench.convert.warps.variables import operand_start, variable_of
from workbench.source.syntax import call_at, enclosing
from workbench.source.tokens import Token
from workbench.targets import DEFAULT_ARCH, get_target

_PROPERTIES = ("cudaDeviceProp", "hipDeviceProp_t")
_ATTRIBUTES = (
    "cudaDevAttrComputeCapabilityMajor",
    "hipDeviceAttributeComputeCapabilityMajor",
    "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR",
)
_QUERIES = ("cuDeviceComputeCapability", "hipDeviceComputeCapability")
_ORDERINGS = ("<", "<=", ">", ">=")
_ENDS_OPERAND = frozenset({"", ";", ",", "?", ":", "&&", "||", "==", "!=", "}", "]", *_ORDERINGS})
_LOWEST_ON_AMD = 9
_NO_DEVICE = 9999
_DEEPEST = 4


@rule("compute-capability", "report", triggers={*_PROPERTIES, *_ATTRIBUTES, *_QUERIES})
def compute_capability(unit: Unit) -> Iterator[Result]:
    """Finds decisions that take a device's `major` and `minor` for NVIDIA's generation.

    ## Why
    On AMD's GPUs they are digits of the target's name: gfx942 reports 9.4, and gfx1100 11.0. A
    table of NVIDIA's generations lacks them or mistakes them, and a test for Hopper passes.
    Printing is harmless, and so is a test for an old minimum such as `major >= 6`; neither is
    reported.

    ## Example
    ```cpp
    if (!known_generation(prop.major * 10 + prop.minor)) return;
    ```
    gets a warning.
    """
    major, minor = get_target(DEFAULT_ARCH).version
    by_line = {(use.file, use.line): use for use in _deciding(unit, list(_reads(unit)), 0)}
    for use in by_line.values():
        yield report(
            use,
            "warning",
            f"on {{targets}} the major and minor version are AMD's own ({DEFAULT_ARCH} reports "
            f"{major}.{minor}), so this takes the device for an NVIDIA generation that it is not; "
            "test gcnArchName, or the property that the code needs",
        )


def _reads(unit: Unit) -> Iterator[Token]:
    for token in unit.named("major"):
        if token.previous.text in (".", "->"):
            owner = variable_of(unit, token.previous.previous)
            if not owner or owner.words.intersection((*_PROPERTIES, "auto")):
                yield token
    for token in unit.named(*_ATTRIBUTES, *_QUERIES):
        opening = token.next if token.text in _QUERIES else enclosing(token)
        if opening and opening.next.text == "&":
            result = opening.next.next
            yield from _later_uses(unit, result)


def _later_uses(unit: Unit, written: Token) -> list[Token]:
    variable = variable_of(unit, written)
    uses = variable.uses if variable else []
    return [use for use in uses if use.start > written.start and use.previous.text != "&"]


def _deciding(unit: Unit, reads: list[Token], depth: int) -> Iterator[Token]:
    """Those of `reads`, or of the variables made from them, on which a wrong decision rests."""
    for read in reads:
        if not is_compiled(unit, read) or read.next.text == "=" or _is_printed(read):
            continue
        first, end = _operand(read)
        bound = integer(end.next.text)
        if end.text in _ORDERINGS:
            is_alone = not depth and end is read.next
            if bound is not None and _lowest_major(bound, end, is_alone) >= _LOWEST_ON_AMD:
                yield read
        elif end.text in ("==", "!="):
            if bound is not None and 0 < bound != _NO_DEVICE and not _is_part_of_ordering(read):
                yield read
        elif first.previous.text == "=":
            uses = _later_uses(unit, first.previous.previous) if depth < _DEEPEST else []
            yield from _deciding(unit, uses, depth + 1)
        elif first.previous.text not in (*_ORDERINGS, "==", "!=", "return"):
            yield read


def _operand(read: Token) -> tuple[Token, Token]:
    """The first token of the arithmetic around `read`, and the token after it."""
    first, end = operand_start(read), read.next
    while True:
        while end.text not in _ENDS_OPERAND and end.text != ")":
            end = ((end.text in ("(", "[") and end.partner) or end).next
        while first.previous.text in ("+", "-", "*", "|", "<<") and first.previous.previous.text:
            first = operand_start(first.previous.previous)
        opening = first.previous
        if opening.text != "(" or end.partner is not opening or opening.previous.kind == "name":
            return first, end
        first, end = opening, end.next


def _lowest_major(bound: int, sign: Token, is_alone: bool) -> int:
    """The lowest that passes a test of `major` alone, or of a number such as 70, 700 or 0x70."""
    if is_alone or bound < 10:
        return bound + (sign.text in (">", "<="))
    if sign.next.text.lower().startswith("0x"):
        return bound >> 4
    return bound // 10 if bound < 200 else bound // 100


def _is_part_of_ordering(read: Token) -> bool:
    """As in `major > 6 || (major == 6 && minor >= 1)`."""
    line = read.file.named(read.text)
    return any(abs(t.line - read.line) <= 1 and t.next.text in _ORDERINGS for t in line)


def _is_printed(read: Token) -> bool:
    opening = enclosing(read)
    while opening and opening.text == "(":
        call = call_at(opening.previous) if opening.previous.kind == "name" else None
        if call and call.name.text not in ("if", "while", "switch"):
            has_format = any(part.text.startswith('"') for part in call.arguments)
            if has_format or call.name.text == "to_string":
                return True
        opening = enclosing(opening)
    statement = statement_at(read)
    tokens = statement.span.tokens if statement and statement.kind == "simple" else []
    return any(token.kind == "string" and token.next.text == "<<" for token in tokens)
