from collections.abc import Iterator

from workbench.convert.language.results import BOTH, change_or_report
from workbench.convert.language.types import SIZES, named_type, type_of
from workbench.convert.rule import Result, replace, rule
from workbench.convert.syntax import function_at, split
from workbench.convert.tokens import Span, Token
from workbench.convert.unit import Unit
from workbench.convert.warps.variables import variable_of

_FLOATS = ("float", "double")

Fields = list[str | None]


@rule("narrowing", "safe", reads=BOTH)
def narrowing(unit: Unit) -> Iterator[Result]:
    """Casts values that narrow in a brace initialiser.

    ## Why
    nvcc warns when `{...}` converts a variable to a type that may not hold it; clang rejects it.
    The cast is the conversion that nvcc made. The rule covers `dim3`, arithmetic variables and
    arrays, and the program's plain structs, where the declarations show the value's type.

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
    for file in unit.files if unit.main.path.suffix != ".c" else ():
        for index, brace in file.partners.items():
            if brace.text == "{" and _may_initialise(brace):
                parts = split(brace, file.tokens[index])
                if any(token.kind == "name" for part in parts for token in part.tokens):
                    yield from _cast(unit, parts, _targets(unit, brace, len(parts)))


def _may_initialise(brace: Token) -> bool:
    before, closing = brace.previous, brace.partner
    is_list = bool(closing and closing.previous.text not in (";", "}", "{")) or before.text == "="
    return is_list and (before.kind == "name" or before.text in ("=", "]"))


def _targets(unit: Unit, brace: Token, count: int) -> Fields:
    """The type that each element of this list initialises."""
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
    if "*" in words:
        return []
    if element := named_type(unit, words):
        return [element] * count
    records = unit.memo(_records)
    return [] if is_array else next((records[word] for word in words if word in records), [])


def _records(unit: Unit) -> dict[str, Fields]:
    """The fields of each struct that holds nothing else."""
    records: dict[str, Fields] = {"dim3": ["unsigned"] * 3}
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


def _cast(unit: Unit, parts: list[Span], targets: Fields) -> Iterator[Result]:
    for part, target in zip(parts, targets, strict=False):
        source = type_of(unit, part.tokens)
        if source and not target:
            return  # A nested aggregate may take several elements.
        if source and target and _narrows(source, target) and _varies(unit, part):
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
