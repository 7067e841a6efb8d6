"""Menders for the C++, the pragmas and the assembly that only nvcc takes."""

import json
import re
from collections.abc import Iterator, Sequence

from workbench.toolchain.dialect.spots import (
    BOUNDARY,
    NAME,
    Menders,
    Patch,
    Spot,
    code_of,
    declaration_start,
    end_of_group,
    spelled,
)

MENDERS = Menders()


@MENDERS.of("explicit qualification required to use member")
def _member_of_dependent_base(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc looks for a name in a base class that depends on a template's parameters. Clang does so
    only after this->."""
    yield error.insert(error.offset, "this->")


@MENDERS.of("expected a for, while, or do-while loop to follow '#pragma (?:no)?unroll")
def _stray_unroll(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc ignores a `#pragma unroll` that no loop follows; clang rejects it."""
    before = error.code[: error.offset].rstrip()
    if pragma := re.search(r"#[ \t]*pragma[ \t]+unroll.*\Z|_Pragma\s*\([^()]*\)\Z", before):
        yield error.patch(*pragma.span(), "")


@MENDERS.of(r"invalid value '-?\d+'; must be positive|expression is not an integral constant expr")
def _unroll_count(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc ignores a `#pragma unroll` whose count is not a positive constant; clang rejects it."""
    start = error.code.rfind("\n", 0, error.offset) + 1
    if pragma := re.compile(r"[ \t]*(#[ \t]*pragma[ \t]+unroll.*\S)").match(error.code, start):
        yield error.patch(*pragma.span(1), "")


@MENDERS.of("invalid % escape in inline assembly string")
def _asm_percent(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc takes a lone % before a register's name; clang needs %%."""
    spot = next((note for note in reversed(notes) if "expanded from" in note.message), error)
    keywords = list(re.finditer(r"\b(?:__)?asm(?:__)?\b", spot.code[: spot.offset + 8]))
    if keywords and (end := re.compile("[:)]").search(spot.code, spot.offset)):
        for match in re.compile(r"%%|%(?=[A-Za-z_])").finditer(
            spot.text, keywords[-1].end(), end.start()
        ):
            if match[0] == "%":
                yield spot.insert(match.start(), "%")


@MENDERS.of("cannot jump from switch statement to this case label")
def _case_scope(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """In device code nvcc lets a `case` label jump over an initialisation; clang needs braces."""
    code = error.code
    for note in notes:
        name = NAME.match(code, note.offset)
        if note.path != error.path or not name or "jump bypasses variable" not in note.message:
            continue
        end = end_of_group(code, note.offset, "{}")
        labels = list(re.finditer(r"\bcase\b(?:[^:;]|::)*:|\bdefault\s*:", code[:end]))
        own = [label for label in labels if end_of_group(code, label.end(), "{}") == end]
        before = [label.end() for label in own if label.end() <= note.offset]
        after = [label.start() for label in own if label.start() > note.offset]
        if before and after and not re.search(rf"\b{name[0]}\b", code[after[0] : end]):
            yield error.insert(before[-1], " {")
            yield error.insert(after[0], "} ")


@MENDERS.of("expected expression")
def _braced_size(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc takes a list in braces as the size of a launch; clang needs a dim3."""
    code, start = error.code, error.offset
    if code.startswith("{", start) and re.search(
        r"<\s*<\s*<[^;]*\Z", code[max(start - 300, 0) : start]
    ):
        end = end_of_group(code, start + 1, "{}")
        yield from (error.patch(start, start + 1, "dim3("), error.patch(end - 1, end, ")"))


@MENDERS.of("extra qualification on member")
def _extra_qualification(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc lets a member repeat its class's name inside the class; clang does not."""
    start = max(error.offset - 200, 0)
    prefix = re.compile(r"\b\w+(?:<[^<>\n]*>)?[ \t]*::[ \t]*\Z")
    if found := prefix.search(error.code, start, error.offset):
        yield error.patch(*found.span(), "")


_QUALIFIED = r"\w+(?:<[^;(){}]*>)?(?:\s*::\s*(?:template\s+)?\w+(?:<[^;(){}]*>)?)+"
_AS_TYPE = (
    re.compile(rf"(?:\A|[;{{}}(])\s*(?:(?:const|static)\s+)*({_QUALIFIED})[\s*&]*\Z"),
    re.compile(rf"(?<!typename )(?<![\w:])({_QUALIFIED})[\s*&]*\)?\s*\Z"),
)


@MENDERS.of(
    "missing 'typename' prior to|template argument for template type parameter must be a type; did"
    "|expected (?:';'|'\\)')|use of undeclared identifier|'.*' is expected to be a non-type"
)
def _typename(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc finds out by itself that a dependent name is a type; clang needs `typename`."""
    if error.message.startswith(("missing", "template")):
        spot = next((note for note in reversed(notes) if "expanded from" in note.message), error)
        if re.compile(rf"(?:::)?{_QUALIFIED}").match(spot.code, spot.offset):
            yield spot.insert(spot.offset, "typename ")
    # Clang took the type of a declaration, a cast or a list for a value.
    elif re.compile(r"\s*[\w{]").match(error.code, error.offset):
        earlier, start = error.code[: error.offset], max(error.offset - 300, 0)
        found = next(filter(None, (kind.search(earlier, start) for kind in _AS_TYPE)), None)
        if found and _is_dependent(found[1], earlier):
            yield error.insert(found.start(1), "typename ")


def _is_dependent(name: str, earlier: str) -> bool:
    """Whether it has a word that a template before it takes as a type, or makes an alias."""
    types = re.findall(r"\b(?:class|typename)(?:\.\.\.)?\s+(\w+)\s*[,>=]|\busing\s+(\w+)", earlier)
    return not set(NAME.findall(name)).isdisjoint(word for pair in types for word in pair)


@MENDERS.of("(?:missing|use) 'template' keyword")
def _template_keyword(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc finds out by itself that a dependent name is a template; clang needs `template`."""
    if error.code[: error.offset].rstrip().endswith((".", "->", "::")):
        yield error.insert(error.offset, "template ")


@MENDERS.of("cast from pointer to smaller type")
def _pointer_to_int(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc cuts a pointer down to a smaller integer. Clang does so only by way of a whole one."""
    spot = spelled(error, notes)
    if cast := re.compile(r"\([\w\s:]+\)").match(spot.code, spot.offset):
        yield spot.insert(cast.end(), "(size_t)")
    elif cast := re.compile(r"(reinterpret_cast\s*<[^()]*>|[\w:]+)\s*\(").match(
        spot.code, spot.offset
    ):
        if cast[1].startswith("reinterpret"):
            yield spot.patch(spot.offset, spot.offset + len("reinterpret_cast"), "static_cast")
        yield spot.insert(cast.end(), "size_t(")
        yield spot.insert(end_of_group(spot.code, cast.end(), "()") - 1, ")")


@MENDERS.of(r"call to deleted constructor of '.*__cuda_builtin_\w+_t'")
def _copied_index(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """For nvcc, threadIdx and its kin are plain structs. Clang's cannot be copied."""
    spot, name = spelled(error, notes), re.findall(r"builtin_(\w+)_t'", error.message)[0]
    if use := re.compile(rf"[^;]*?\b({name})\b(?!\s*\.)").match(spot.code, spot.offset):
        maker = "make_uint3" if name.endswith("Idx") else "dim3"
        yield spot.patch(*use.span(1), f"{maker}({name}.x, {name}.y, {name}.z)")


_ZEROED = re.compile(
    r"(\w+)\s*(?:\[[^;{}=]*\])( *=? *\{[ {]*(?:0\.?0*[a-zA-Z]*|false|NULL|nullptr)?[ }]*\} *;)"
)


@MENDERS.of("variable-sized object may not be initialized")
def _zeroed_array(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """Clang takes no initialiser for an array of variable size, not even zeros."""
    start = declaration_start(error.code, error.offset)
    if (found := _ZEROED.search(error.code, start)) and found.start() <= error.offset:
        yield error.patch(*found.span(2), f"; __builtin_memset({found[1]}, 0, sizeof {found[1]});")


@MENDERS.of("default arguments cannot be added to an out-of-line definition")
def _late_default(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc takes a default argument where a template's member is defined outside its class."""
    if value := re.compile(r"\w*(\s*=[^,(){}<\n]+)[,)]").match(error.code, error.offset):
        yield error.patch(*value.span(1), "")


_OF_CLASS_TEMPLATE = re.compile(r"template\s*<[^>].*(?:\b(?:class|struct)\s+\w+|>\s*::)", re.DOTALL)


@MENDERS.of(
    "no member named '.*' in '.*>'|expression is not assignable|cannot assign to non-static"
)
def _unused_method(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc checks a method of a class template only if it is used, and clang at once. This
    statement cannot compile, so it now fails only where its method is used."""
    code, heads, start = error.code, list[str](), 0
    for mark in BOUNDARY.finditer(code, 0, error.offset):
        if mark[0] in "{}":
            heads = [*heads, code[start : mark.start()]] if mark[0] == "{" else heads[:-1]
        start = mark.end()
    statement = re.compile(r"\s*([^;{}\n]*;)").match(code, start)
    is_instance = any(note.message.startswith(("in instantiation", "expanded")) for note in notes)
    if statement and not is_instance and any(map(_OF_CLASS_TEMPLATE.search, heads)):
        why = json.dumps(f"{error.text[slice(*statement.span(1))]} {error.message}")
        yield error.patch(*statement.span(1), f"static_assert(!sizeof(this), {why});")


_ASM_OPERAND = re.compile(r'"[^"]*"\s*\(')


@MENDERS.of(r"expected '\)'")
def _asm_comma(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc takes the operands of an asm statement with no comma between them."""
    before = error.code[: error.offset].rstrip()
    is_in_asm = re.search(r"\b(?:__)?asm(?:__)?\b", before[before.rfind(";") + 1 :])
    if is_in_asm and before.endswith(")") and _ASM_OPERAND.match(error.code, error.offset):
        yield error.insert(len(before), ",")


_AMBIGUOUS = r"call to '(\w+)' is ambiguous"
_ONLY_A_PACK = r"\btemplate\s*<\s*(?:class|typename)\s*\.\.\.\s*\w+(\s*)>[^;{}()<>]*\b"


@MENDERS.of(_AMBIGUOUS)
def _pack_overload(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc prefers a template with a fixed list of types to one with a pack. Clang does so only if
    the function has a pack of parameters too, which here stays empty."""
    name = re.findall(_AMBIGUOUS, error.message)[0]
    declaration = re.compile(rf"{_ONLY_A_PACK}{name}\s*\((\s*)\)")
    for path, text in error.files.items():
        for found in declaration.finditer(code_of(text)) if name in text else ():
            yield Patch(path, *found.span(1), ", class... None")
            yield Patch(path, *found.span(2), "None...")


_GCC_TEST = re.compile(r"#[ \t]*if\b[ \t]*(.*(?:GNUC|GCC_VER).*\S)\s+#[ \t]*$")


@MENDERS.of("")
def _gcc_version(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """Clang calls itself GCC 4.2, so a test for an old GCC must leave it out."""
    if not error.code.startswith("error", error.offset):
        return
    test = _GCC_TEST.search(error.code, max(error.offset - 400, 0), error.offset)
    if test and "__clang__" not in test[1]:
        yield error.insert(test.start(1), "!defined(__clang__) && (")
        yield error.insert(test.end(1), ")")
