"""Small changes of text that make clang accept what nvcc lets pass.

Each answers one error of clang's. The result is valid for nvcc, for clang's CUDA and for HIP, so
the converter makes the same changes in a port. No change adds or removes a line.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from workbench.toolchain.dialect.text import code_only, in_function

MOST_ROUNDS = 12
"""Some errors hide others, so a pass may need several rounds of repairs."""

_code_only = lru_cache(maxsize=32)(code_only)


@dataclass(frozen=True)
class Patch:
    path: str
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Spot:
    """A place that an error or one of its notes points at."""

    path: str
    text: str
    offset: int
    message: str
    files: Mapping[str, str]
    """The text of each of the user's files that the pass reads, by its path."""

    @property
    def code(self) -> str:
        return _code_only(self.text)

    def patch(self, start: int, end: int, text: str) -> Patch:
        return Patch(self.path, start, end, text)

    def insert(self, offset: int, text: str) -> Patch:
        return self.patch(offset, offset, text)


@dataclass(frozen=True)
class Repair:
    kind: str
    reason: str
    patches: tuple[Patch, ...]


Mender = Callable[[Spot, Sequence[Spot]], Iterator[Patch]]
_MENDERS: list[tuple[re.Pattern[str], Mender]] = []


def repair(error: Spot, notes: Sequence[Spot]) -> Repair | None:
    """The answer to `error`, if it is one that nvcc does not raise."""
    for pattern, mend in _MENDERS:
        # An error in a library has no text here, and only its notes can lead to the user's.
        if not error.text and mend is not _device_pass_qualifier:
            continue
        if pattern.match(error.message) and (patches := tuple(mend(error, notes))):
            reason = " ".join((mend.__doc__ or "").split())
            return Repair(mend.__name__.strip("_"), reason, patches)
    return None


def _mends(message: str) -> Callable[[Mender], Mender]:
    """Register a mender. Its doc comment is the reason that users see."""

    def register(mender: Mender) -> Mender:
        _MENDERS.append((re.compile(message), mender))
        return mender

    return register


_BOUNDARY = re.compile(r"[;{}]|^[ \t]*#.*|\b(?:public|private|protected|default)\s*:", re.MULTILINE)
_LINKAGE = re.compile(r'\s*(?:extern\s*" *"\s*|\[\[.*?\]\]\s*)*')
_TEMPLATE = re.compile(r"template\b\s*")
_SPACE = re.compile(r"\b__(?:host|device|global)__\b")
_SPACE_AND_BLANKS = re.compile(rf"{_SPACE.pattern}[ \t]*")
_STORAGE = re.compile(r"\b(?:__shared__|__device__|static)\b[ \t]*")
_NAME = re.compile(r"\w+")


def _end_of_group(code: str, start: int, pair: str) -> int:
    """The offset after the bracket that closes the group which `start` lies in."""
    depth = 1
    for match in re.compile(f"[{re.escape(pair)}]").finditer(code, start):
        depth += 1 if match[0] == pair[0] else -1
        if depth == 0:
            return match.end()
    return len(code)


def _declaration_start(code: str, offset: int) -> int:
    """Where the specifiers start, of the declaration that has a name at `offset`."""
    macro = _DEFINITION.match(code, code.rfind("\n", 0, offset) + 1, offset)
    first = macro.start(3) if macro else 0
    start = max((found.end() for found in _BOUNDARY.finditer(code, first, offset)), default=first)
    while True:
        start += len(linkage[0]) if (linkage := _LINKAGE.match(code, start)) else 0
        if not (template := _TEMPLATE.match(code, start)):
            return start
        start = template.end()
        if code.startswith("<", start):
            start = _end_of_group(code, start + 1, "<>")


@_mends("initialization is not supported for __shared__ variables")
def _shared_constructor(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc never runs the constructor of a __shared__ object, and clang refuses to declare one.
    A union holds the object unconstructed."""
    code = error.code
    start, end = _declaration_start(code, error.offset), code.find(";", error.offset)
    declaration = code[start:end]
    if end < 0 or "__shared__" not in declaration or re.search("[={]", declaration):
        return
    # Without brackets, each declarator ends in its name.
    flat, count = declaration, 1
    while count:
        flat, count = re.subn(r"\[[^\[\]]*\]|\([^()]*\)|<[^<>()\[\]]*>", " ", flat)
    names = [_NAME.findall(declarator)[-1] for declarator in flat.split(",")]
    holder, union = f"{names[0]}_shared", f"{names[0]}_storage"
    opening, closing, member = "", "", holder
    if len(names) > 1:  # The members of a union would overlap.
        opening, closing, member = "struct { ", " } all;", f"{holder}.all"
    yield error.insert(start, f"__shared__ union {union} {{ {opening}")
    for word in _STORAGE.finditer(code, start, end):
        yield error.patch(*word.span(), "")
    # At file scope a reference must be a constant. So must one that a lambda would copy from.
    scope = code[end : _end_of_group(code, end, "{}")]
    plain = in_function(code, start) and not re.search(r"\[\s*=", scope)
    kind = "auto&" if plain else "static constexpr auto&"
    yield error.insert(
        end + 1,
        f"{closing} __device__ {union}() {{}} __device__ ~{union}() {{}} }} {holder};"
        + "".join(f" {kind} {name} = {member}.{name};" for name in names),
    )


@_mends("explicit qualification required to use member")
def _member_of_dependent_base(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc looks for a name in a base class that depends on a template's parameters. Clang does so
    only after this->."""
    yield error.insert(error.offset, "this->")


@_mends(r"__shared__ variable '\w+' cannot be 'extern'")
def _sized_extern_shared(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """The launch gives dynamic shared memory its size; clang refuses one in the declaration."""
    if sized := re.compile(r"[^;\[]*\[([^\]\n]+)\]").match(error.code, error.offset):
        yield error.patch(*sized.span(1), "")


@_mends(
    r"(?:__\w+__ )+function '.*' cannot overload |out-of-line definition of '.*' does not match"
    r"|no function template matches function template specialization"
    r"|explicit instantiation of '.*' does not refer to"
)
def _execution_space(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc merges __host__ and __device__ from all declarations of a function. For clang they make
    overloads, so each declaration must have them all."""
    hints = ("previous declaration", "nearly matches", "target attributes do not match")
    earlier = [note for note in notes if note.message.endswith((*hints, "declaration is here"))]
    if len(earlier) != 1:
        return
    spots = [_spelled(error, notes), _spelled(earlier[0], notes[notes.index(earlier[0]) + 1 :])]
    starts = [_declaration_start(spot.code, spot.offset) for spot in spots]
    heads = [spot.code[start : spot.offset] for spot, start in zip(spots, starts, strict=True)]
    found = [set(_SPACE.findall(head)) for head in heads]
    if "__global__" in found[0] | found[1]:
        return
    is_plain = not any(found) and not _spaces_in_macros(heads[0], error)
    if is_plain and (macros := re.findall(r"\b[A-Z_]{2,}\b", heads[1])):
        # The first declaration has its qualifiers from a macro, which comes before the type.
        if macros[0] not in heads[0] and heads[1].startswith(macros[0]):
            yield spots[0].insert(starts[0], f"{macros[0]} ")
        return
    found = [has | _spaces_in_macros(head, error) for has, head in zip(found, heads, strict=True)]
    wanted = found[0] | found[1]
    if "__host__ function" in error.message:
        wanted.add("__host__")
    for spot, start, has in zip(spots, starts, found, strict=True):
        if missing := sorted(wanted - has, reverse=True):
            yield spot.insert(start, " ".join(missing) + " ")


def _spelled(spot: Spot, later: Sequence[Spot]) -> Spot:
    """The place in a macro's definition, if the notes that follow `spot` lead into one."""
    return [spot, *takewhile(lambda note: note.message.startswith("expanded from"), later)][-1]


def _spaces_in_macros(head: str, error: Spot) -> set[str]:
    """Those that a declaration has from the user's macros, such as a `__both__`."""
    macros = [
        one for text in error.files.values() for one in _DEFINITION.finditer(_code_only(text))
    ]
    words = _NAME.findall(head)
    for word in words:
        bodies = " ".join(one[3] for one in macros if one[1] == word)
        words += set(_NAME.findall(bodies)).difference(words)
    return {"__host__", "__device__"}.intersection(words)


@_mends("expected a for, while, or do-while loop to follow '#pragma (?:no)?unroll")
def _stray_unroll(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc ignores a `#pragma unroll` that no loop follows; clang rejects it."""
    before = error.code[: error.offset].rstrip()
    if pragma := re.search(r"#[ \t]*pragma[ \t]+unroll.*\Z|_Pragma\s*\([^()]*\)\Z", before):
        yield error.patch(*pragma.span(), "")


@_mends(r"invalid value '-?\d+'; must be positive|expression is not an integral constant expr")
def _unroll_count(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc ignores a `#pragma unroll` whose count is not a positive constant; clang rejects it."""
    start = error.code.rfind("\n", 0, error.offset) + 1
    if pragma := re.compile(r"[ \t]*(#[ \t]*pragma[ \t]+unroll.*\S)").match(error.code, start):
        yield error.patch(*pragma.span(1), "")


@_mends("invalid % escape in inline assembly string")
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


@_mends("cannot jump from switch statement to this case label")
def _case_scope(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """In device code nvcc lets a `case` label jump over an initialisation; clang needs braces."""
    code = error.code
    for note in notes:
        name = _NAME.match(code, note.offset)
        if note.path != error.path or not name or "jump bypasses variable" not in note.message:
            continue
        end = _end_of_group(code, note.offset, "{}")
        labels = list(re.finditer(r"\bcase\b(?:[^:;]|::)*:|\bdefault\s*:", code[:end]))
        own = [label for label in labels if _end_of_group(code, label.end(), "{}") == end]
        before = [label.end() for label in own if label.end() <= note.offset]
        after = [label.start() for label in own if label.start() > note.offset]
        if before and after and not re.search(rf"\b{name[0]}\b", code[after[0] : end]):
            yield error.insert(before[-1], " {")
            yield error.insert(after[0], "} ")


@_mends("expected expression")
def _braced_size(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc takes a list in braces as the size of a launch; clang needs a dim3."""
    code, start = error.code, error.offset
    if code.startswith("{", start) and re.search(
        r"<\s*<\s*<[^;]*\Z", code[max(start - 300, 0) : start]
    ):
        end = _end_of_group(code, start + 1, "{}")
        yield from (error.patch(start, start + 1, "dim3("), error.patch(end - 1, end, ")"))


@_mends("extra qualification on member")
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


@_mends(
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
    return not set(_NAME.findall(name)).isdisjoint(word for pair in types for word in pair)


@_mends("(?:missing|use) 'template' keyword")
def _template_keyword(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc finds out by itself that a dependent name is a template; clang needs `template`."""
    if error.code[: error.offset].rstrip().endswith((".", "->", "::")):
        yield error.insert(error.offset, "template ")


_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\([^()]*\))?)(.*)", re.MULTILINE)
_ONLY_FOR_DEVICE = re.compile(
    r"#[ \t]*if.*__CUDA_ARCH__.*\n[^;{}#]*__device__[^;{}]*#[ \t]*endif\b.*\s*\Z"
)
_WRONG_SIDE = re.compile(r".*call to __(?:host|device)__ function from |'.*' declared here")


@_mends(
    "no matching (?:member )?(?:function|constructor|conversion)|no viable |invalid operands|type "
    "'.*' does not provide|reference to __(?:host|device)__ function|invalid argument type"
    "|call to implicitly-deleted|indirection requires|cannot (?:increment|decrement)"
)
def _device_pass_qualifier(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """This is __device__ only where __CUDA_ARCH__ is defined. nvcc's host pass does not look into
    device code, but clang's does, so both passes need both qualifiers."""
    for callee in (note for note in notes if _WRONG_SIDE.match(note.message)):
        start = _declaration_start(callee.code, callee.offset)
        head = callee.code[start : callee.offset]
        if _ONLY_FOR_DEVICE.search(callee.code[:start], max(start - 300, 0)):
            yield callee.insert(start, "__host__ __device__ ")
        for macro in _NAME.findall(head):
            yield from _qualify_macro(macro, error.files, {macro})


def _qualify_macro(name: str, files: Mapping[str, str], seen: set[str]) -> Iterator[Patch]:
    """Give each definition both qualifiers, if one has __device__ only for the device pass."""
    definitions = [
        (path, found)
        for path, text in files.items()
        if name in text
        for found in _DEFINITION.finditer(_code_only(text))
        if found[1] == name
    ]
    on_device = any("__device__" in f[3] and "__CUDA_ARCH__" in files[p] for p, f in definitions)
    for path, found in definitions:
        if on_device and len(definitions) > 1 and len(set(_SPACE.findall(found[3]))) < 2:
            yield Patch(path, found.end(2), found.end(2), " __host__ __device__")
        for inner in set(_NAME.findall(found[3])) - seen:
            yield from _qualify_macro(inner, files, seen | {inner})


_DEFAULTED = re.compile(r"[^;{}]*=\s*default\s*;")


@_mends("no matching constructor|no viable overloaded|reference to __|call to implicitly-deleted")
def _defaulted_member(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc ignores __host__ and __device__ on a member that is declared `= default`."""
    for callee in (note for note in notes if _WRONG_SIDE.match(note.message)):
        if _DEFAULTED.match(callee.code, callee.offset):
            start = _declaration_start(callee.code, callee.offset)
            for word in _SPACE_AND_BLANKS.finditer(callee.code, start, callee.offset):
                yield callee.patch(*word.span(), "")


@_mends("__constant__, __device__, and __managed__ are not allowed on non-static local")
def _device_shared(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc takes __device__ beside __shared__ in a function, where it adds nothing."""
    for spot in (error, *notes):
        start = _declaration_start(spot.code, spot.offset)
        if specifiers := re.compile(r"[\w\s()]*\b__shared__\b[\w \t]*").match(spot.code, start):
            for word in _SPACE_AND_BLANKS.finditer(spot.code, *specifiers.span()):
                yield spot.patch(*word.span(), "")


@_mends("cast from pointer to smaller type")
def _pointer_to_int(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc cuts a pointer down to a smaller integer. Clang does so only by way of a whole one."""
    spot = _spelled(error, notes)
    if cast := re.compile(r"\([\w\s:]+\)").match(spot.code, spot.offset):
        yield spot.insert(cast.end(), "(size_t)")
    elif cast := re.compile(r"(reinterpret_cast\s*<[^()]*>|[\w:]+)\s*\(").match(
        spot.code, spot.offset
    ):
        if cast[1].startswith("reinterpret"):
            yield spot.patch(spot.offset, spot.offset + len("reinterpret_cast"), "static_cast")
        yield spot.insert(cast.end(), "size_t(")
        yield spot.insert(_end_of_group(spot.code, cast.end(), "()") - 1, ")")


@_mends(r"call to deleted constructor of '.*__cuda_builtin_\w+_t'")
def _copied_index(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """For nvcc, threadIdx and its kin are plain structs. Clang's cannot be copied."""
    spot, name = _spelled(error, notes), re.findall(r"builtin_(\w+)_t'", error.message)[0]
    if use := re.compile(rf"[^;]*?\b({name})\b(?!\s*\.)").match(spot.code, spot.offset):
        maker = "make_uint3" if name.endswith("Idx") else "dim3"
        yield spot.patch(*use.span(1), f"{maker}({name}.x, {name}.y, {name}.z)")


_ZEROED = re.compile(
    r"(\w+)\s*(?:\[[^;{}=]*\])( *=? *\{[ {]*(?:0\.?0*[a-zA-Z]*|false|NULL|nullptr)?[ }]*\} *;)"
)


@_mends("variable-sized object may not be initialized")
def _zeroed_array(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """Clang takes no initialiser for an array of variable size, not even zeros."""
    start = _declaration_start(error.code, error.offset)
    if (found := _ZEROED.search(error.code, start)) and found.start() <= error.offset:
        yield error.patch(*found.span(2), f"; __builtin_memset({found[1]}, 0, sizeof {found[1]});")


@_mends("default arguments cannot be added to an out-of-line definition")
def _late_default(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc takes a default argument where a template's member is defined outside its class."""
    if value := re.compile(r"\w*(\s*=[^,(){}<\n]+)[,)]").match(error.code, error.offset):
        yield error.patch(*value.span(1), "")


_BLOCK = re.compile(
    r"^[ \t]*(#[ \t]*if(?:def)?[ \t]+(?:defined[ \t(]+)?(\w+)\)?)[ \t]*\r?\n([^#]*)#[ \t]*endif",
    re.MULTILINE,
)
_UNKNOWN_CALLEE = (
    r"(?:(?:no matching (?:member )?function for )?call to|use of undeclared identifier"
    r"|no member named|no matching constructor for initialization of) '(?:\w+::)*(\w+)"
)


@_mends(_UNKNOWN_CALLEE)
def _device_pass_function(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """These __device__ functions exist only where __CUDA_ARCH__ is defined. nvcc's host pass does
    not look into the device code that calls them, but clang's does, so both passes need them."""
    name = re.findall(_UNKNOWN_CALLEE, error.message)[0]
    defines_it = re.compile(rf"\b__device__\b[^;{{}}()]*\b{name}\s*\(")
    for path, text in error.files.items():
        for block in _BLOCK.finditer(_code_only(text)) if name in text else ():
            is_for_device = defines_it.search(block[3]) and "__host__" not in block[3]
            if is_for_device and _marks_device_pass(block[2], error):
                yield Patch(path, *block.span(1), "#if defined(__CUDACC__) || defined(__HIPCC__)")


def _marks_device_pass(macro: str, error: Spot) -> bool:
    """It may be one of the user's, which the first branch of a test of CUDA's defines."""
    test = r"#[ \t]*if(?:def[ \t]+|[ \t]+defined[ \t(]+)__CUDA_ARCH__\)?[ \t]*\r?\n"
    define = r"\s*#[ \t]*define[ \t]"
    defined = re.compile(rf"{test}(?:{define}.*\n)*?{define}+{macro}\b[ \t(]*1?\)?\s*\n")
    texts = (_code_only(text) for text in error.files.values() if macro in text)
    return macro == "__CUDA_ARCH__" or any(map(defined.search, texts))


_OF_CLASS_TEMPLATE = re.compile(r"template\s*<[^>].*(?:\b(?:class|struct)\s+\w+|>\s*::)", re.DOTALL)


@_mends("no member named '.*' in '.*>'|expression is not assignable|cannot assign to non-static")
def _unused_method(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc checks a method of a class template only if it is used, and clang at once. This
    statement cannot compile, so it now fails only where its method is used."""
    code, heads, start = error.code, list[str](), 0
    for mark in _BOUNDARY.finditer(code, 0, error.offset):
        if mark[0] in "{}":
            heads = [*heads, code[start : mark.start()]] if mark[0] == "{" else heads[:-1]
        start = mark.end()
    statement = re.compile(r"\s*([^;{}\n]*;)").match(code, start)
    is_instance = any(note.message.startswith(("in instantiation", "expanded")) for note in notes)
    if statement and not is_instance and any(map(_OF_CLASS_TEMPLATE.search, heads)):
        why = json.dumps(f"{error.text[slice(*statement.span(1))]} {error.message}")
        yield error.patch(*statement.span(1), f"static_assert(!sizeof(this), {why});")


_ASM_OPERAND = re.compile(r'"[^"]*"\s*\(')


@_mends(r"expected '\)'")
def _asm_comma(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc takes the operands of an asm statement with no comma between them."""
    before = error.code[: error.offset].rstrip()
    is_in_asm = re.search(r"\b(?:__)?asm(?:__)?\b", before[before.rfind(";") + 1 :])
    if is_in_asm and before.endswith(")") and _ASM_OPERAND.match(error.code, error.offset):
        yield error.insert(len(before), ",")


_AMBIGUOUS = r"call to '(\w+)' is ambiguous"
_ONLY_A_PACK = r"\btemplate\s*<\s*(?:class|typename)\s*\.\.\.\s*\w+(\s*)>[^;{}()<>]*\b"


@_mends(_AMBIGUOUS)
def _pack_overload(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc prefers a template with a fixed list of types to one with a pack. Clang does so only if
    the function has a pack of parameters too, which here stays empty."""
    name = re.findall(_AMBIGUOUS, error.message)[0]
    declaration = re.compile(rf"{_ONLY_A_PACK}{name}\s*\((\s*)\)")
    for path, text in error.files.items():
        for found in declaration.finditer(_code_only(text)) if name in text else ():
            yield Patch(path, *found.span(1), ", class... None")
            yield Patch(path, *found.span(2), "None...")


_GCC_TEST = re.compile(r"#[ \t]*if\b[ \t]*(.*(?:GNUC|GCC_VER).*\S)\s+#[ \t]*$")


@_mends("")
def _gcc_version(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """Clang calls itself GCC 4.2, so a test for an old GCC must leave it out."""
    if not error.code.startswith("error", error.offset):
        return
    test = _GCC_TEST.search(error.code, max(error.offset - 400, 0), error.offset)
    if test and "__clang__" not in test[1]:
        yield error.insert(test.start(1), "!defined(__clang__) && (")
        yield error.insert(test.end(1), ")")
