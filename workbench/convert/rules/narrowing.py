import re
from collections.abc import Iterator

from workbench.convert.language.brace_lists import lists_that_may_hold
from workbench.convert.language.results import BOTH, change_or_report
from workbench.convert.language.types import SIZES, VECTORS, named_type, type_of, vector_types
from workbench.convert.rule import Result, replace, report, rule
from workbench.convert.unit import Unit
from workbench.convert.warps.variables import variable_of
from workbench.source.syntax import enclosing, function_at, split
from workbench.source.tokens import Span, Token, span

_FLOATS = ("float", "double")
_NARROWED_TO = re.compile(r"narrowed (?:from type .* )?to (?:type )?(?:'[^']*' \(aka )?'([\w ]+)'")

Fields = list[str | None]
_DIM3: Fields = ["unsigned"] * 3


@rule("narrowing", "safe", reads=BOTH)
def narrowing(unit: Unit) -> Iterator[Result]:
    """Casts values that narrow in a brace initialiser.

    ## Why
    nvcc warns when `{...}` converts a variable to a type that may not hold it; clang rejects it.
    The cast is the conversion that nvcc made. The rule covers `dim3`, arithmetic variables and
    arrays, and the program's plain structs, where the declarations show the value's type. Where a
    list may hold a `dim3`, and in `workbench check`, the compiler finds the rest.

    ## Example
    ```cpp
    int blocks = n / 256;
    dim3 grid = {blocks, 1, 1};
    ```
    becomes
    ```cpp
    int blocks = n / 256;
    dim3 grid = {static_cast<unsigned>(blocks), 1, 1};
    ```
    """
    if unit.main.path.suffix == ".c":
        return
    settled: dict[Token, bool] = {}
    for file in unit.files:
        for index, brace in file.partners.items():
            if brace.text == "{" and _may_initialise(brace):
                parts = split(brace, file.tokens[index])
                if _has_names(brace):
                    targets = _targets(unit, brace, len(parts))
                    yield from _cast(unit, parts, targets, settled)
    lists = lists_that_may_hold(unit, ["dim3"]) if unit.has("dim3") else []
    if (unit.settings.thorough and unit.main.tokens) or any(_is_open(b, settled) for b in lists):
        yield from _by_tree(unit, settled)


def _has_names(brace: Token) -> bool:
    return any(token.kind == "name" for token in span(brace, brace.partner).tokens)


def _is_open(brace: Token, settled: dict[Token, bool]) -> bool:
    parts = (part for part in split(brace, brace.partner or brace) if part.tokens)
    return _has_names(brace) and not all(part.tokens[0] in settled for part in parts)


def _by_tree(unit: Unit, settled: dict[Token, bool]) -> Iterator[Result]:
    tree = unit.tree
    for error in tree.narrowings:
        ends = [
            tree.place(end) for where in list(error.ranges)[:1] for end in (where.start, where.end)
        ]
        start, end = ends or (None, None)
        part = Span(start.file, start.start, end.start) if start and end else None
        if not part or not part.tokens or settled.get(first := part.tokens[0]):
            continue
        brace = enclosing(first)
        if brace and unit.language == "cuda" and _is_vector_list(unit, brace):
            continue  # HIP's constructors cast.
        settled[first] = True
        target = _NARROWED_TO.search(error.spelling)
        is_element = brace and brace.text == "{" and part.tokens[-1].next.text in (",", "}")
        varies = any("in instantiation of" in note.spelling for note in error.children)
        if brace and target and is_element and (not varies or _targets(unit, brace, 1) == _DIM3):
            reason = f"Clang does not narrow this value to {target[1]} in braces."
            change = replace(part, f"static_cast<{target[1]}>(", part, ")", reason=reason)
            yield from change_or_report(unit, change, first, "error", "Add a cast.")
        elif unit.language == "hip" or (is_element and not unit.has(*VECTORS)):
            yield report(first, "error", f"clang rejects this: {error.spelling}; add a cast")


def _is_vector_list(unit: Unit, brace: Token) -> bool:
    node = unit.tree.cursor_at(brace)
    if node is not None and node.type.get_canonical().get_declaration().spelling in VECTORS:
        return True
    return bool(vector_types(unit, _declared_as(unit, brace)[0]))


def _may_initialise(brace: Token) -> bool:
    before, closing = brace.previous, brace.partner
    is_list = bool(closing and closing.previous.text not in (";", "}", "{")) or before.text == "="
    return is_list and (before.kind == "name" or before.text in ("=", "]"))


def _declared_as(unit: Unit, brace: Token) -> tuple[frozenset[str], bool]:
    """The words of the type that this list initialises, and whether that is an array of it."""
    name = brace.previous.previous if brace.previous.text == "=" else brace.previous
    is_array = name.text == "]"
    while name.text == "]" and name.partner:
        name = name.partner.previous
    words = frozenset({name.text})
    if name.text == "return" and (function := function_at(name)):
        words = frozenset({function.name.previous.text})
    elif name.kind == "name" and (variable := variable_of(unit, name)):
        words = variable.words
        is_array = is_array and variable.name is name
    return words, is_array


def _targets(unit: Unit, brace: Token, count: int) -> Fields:
    """The type that each element of this list initialises."""
    words, is_array = _declared_as(unit, brace)
    if "*" in words:
        return []
    if element := named_type(unit, words):
        return [element] * count
    records = unit.memo(_records)
    return [] if is_array else next((records[word] for word in words if word in records), [])


def _records(unit: Unit) -> dict[str, Fields]:
    """The fields of each struct that holds nothing else."""
    records: dict[str, Fields] = {"dim3": _DIM3}
    for tag in (tag for file in unit.all_files for tag in file.named("struct")):
        brace = tag.next if tag.next.text == "{" else tag.next.next
        if brace.text != "{" or not brace.partner or tag.previous.text == ">":
            continue
        text = " ".join(
            token.text for token in Span(tag.file, brace.end, brace.partner.start).tokens
        )
        if any(sign in text for sign in ("(", "[", "<", "{", "=", " : ", "#", "static", "typedef")):
            continue
        fields: Fields = []
        for declaration in text.split(";")[:-1]:
            first, *others = (part.split() for part in declaration.split(","))
            element = named_type(unit, first[:-1])
            fields += [None if "*" in part else element for part in (first, *others)]
        name = brace.partner.next if tag.previous.text == "typedef" else tag.next
        records[name.text] = fields
    return records


def _cast(
    unit: Unit, parts: list[Span], targets: Fields, settled: dict[Token, bool]
) -> Iterator[Result]:
    """`settled` gets the first token of each value whose type is known, and whether it is cast."""
    for part, target in zip(parts, targets, strict=False):
        source = type_of(unit, part.tokens)
        if source and not target:
            return  # A nested aggregate may take several elements.
        if not source or not target:
            continue
        settled[part.tokens[0]] = _narrows(source, target) and _varies(unit, part)
        if settled[part.tokens[0]]:
            reason = f"Clang does not narrow {source} to {target} in braces."
            change = replace(part, f"static_cast<{target}>(", part, ")", reason=reason)
            yield from change_or_report(unit, change, part.tokens[0], "error", "Add a cast.")


def _narrows(source: str, target: str) -> bool:
    if source == "bool" or source == target:
        return False
    if source in _FLOATS or target in _FLOATS or target == "bool":
        return (source, target) != ("float", "double")
    from_unsigned, to_unsigned = source.startswith("unsigned"), target.startswith("unsigned")
    if to_unsigned and not from_unsigned:
        return True
    return SIZES[target] < SIZES[source] + (from_unsigned and not to_unsigned)


def _varies(unit: Unit, part: Span) -> bool:
    """A constant that fits does not narrow."""
    if any(token.text == "sizeof" for token in part.tokens):
        return False
    names = [t for t in part.tokens if t.kind == "name" and t.previous.text not in (".", "->")]
    return any(_is_variable(unit, name) for name in names)


def _is_variable(unit: Unit, name: Token) -> bool:
    variable = variable_of(unit, name)
    if not variable:
        return name.text in ("threadIdx", "blockIdx", "blockDim", "gridDim")
    if variable.words & {"constexpr", "enum"}:
        return False
    if "const" not in variable.words or variable.words & {"*", "["} or not variable.initial:
        return True
    return (
        variable.place == "local"
        and not variable.initial.contains(name)
        and _varies(unit, variable.initial)
    )
