"""Menders for what nvcc allows of __host__, __device__ and __shared__."""

import re
from collections.abc import Iterator, Mapping, Sequence

from workbench.toolchain.dialect.spots import (
    DEFINITION,
    NAME,
    Menders,
    Patch,
    Spot,
    code_of,
    declaration_start,
    end_of_group,
    spelled,
)
from workbench.toolchain.dialect.text import in_function

MENDERS = Menders()


_SPACE = re.compile(r"\b__(?:host|device|global)__\b")
_SPACE_AND_BLANKS = re.compile(rf"{_SPACE.pattern}[ \t]*")
_STORAGE = re.compile(r"\b(?:__shared__|__device__|static)\b[ \t]*")


@MENDERS.of("initialization is not supported for __shared__ variables")
def _shared_constructor(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc never runs the constructor of a __shared__ object, and clang refuses to declare one.
    A union holds the object unconstructed."""
    code = error.code
    start, end = declaration_start(code, error.offset), code.find(";", error.offset)
    declaration = code[start:end]
    if end < 0 or "__shared__" not in declaration or re.search("[={]", declaration):
        return
    # Without brackets, each declarator ends in its name.
    flat, count = declaration, 1
    while count:
        flat, count = re.subn(r"\[[^\[\]]*\]|\([^()]*\)|<[^<>()\[\]]*>", " ", flat)
    names = [NAME.findall(declarator)[-1] for declarator in flat.split(",")]
    holder, union = f"{names[0]}_shared", f"{names[0]}_storage"
    opening, closing, member = "", "", holder
    if len(names) > 1:  # The members of a union would overlap.
        opening, closing, member = "struct { ", " } all;", f"{holder}.all"
    yield error.insert(start, f"__shared__ union {union} {{ {opening}")
    for word in _STORAGE.finditer(code, start, end):
        yield error.patch(*word.span(), "")
    # At file scope a reference must be a constant. So must one that a lambda would copy from.
    scope = code[end : end_of_group(code, end, "{}")]
    plain = in_function(code, start) and not re.search(r"\[\s*=", scope)
    kind = "auto&" if plain else "static constexpr auto&"
    yield error.insert(
        end + 1,
        f"{closing} __device__ {union}() {{}} __device__ ~{union}() {{}} }} {holder};"
        + "".join(f" {kind} {name} = {member}.{name};" for name in names),
    )


@MENDERS.of(r"__shared__ variable '\w+' cannot be 'extern'")
def _sized_extern_shared(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """The launch gives dynamic shared memory its size; clang refuses one in the declaration."""
    if sized := re.compile(r"[^;\[]*\[([^\]\n]+)\]").match(error.code, error.offset):
        yield error.patch(*sized.span(1), "")


@MENDERS.of(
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
    spots = [spelled(error, notes), spelled(earlier[0], notes[notes.index(earlier[0]) + 1 :])]
    starts = [declaration_start(spot.code, spot.offset) for spot in spots]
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


def _spaces_in_macros(head: str, error: Spot) -> set[str]:
    """Those that a declaration has from the user's macros, such as a `__both__`."""
    macros = [one for text in error.files.values() for one in DEFINITION.finditer(code_of(text))]
    words = NAME.findall(head)
    for word in words:
        bodies = " ".join(one[3] for one in macros if one[1] == word)
        words += set(NAME.findall(bodies)).difference(words)
    return {"__host__", "__device__"}.intersection(words)


_ONLY_FOR_DEVICE = re.compile(
    r"#[ \t]*if.*__CUDA_ARCH__.*\n[^;{}#]*__device__[^;{}]*#[ \t]*endif\b.*\s*\Z"
)
_WRONG_SIDE = re.compile(r".*call to __(?:host|device)__ function from |'.*' declared here")


@MENDERS.of(
    "no matching (?:member )?(?:function|constructor|conversion)|no viable |invalid operands|type "
    "'.*' does not provide|reference to __(?:host|device)__ function|invalid argument type"
    "|call to implicitly-deleted|indirection requires|cannot (?:increment|decrement)"
)
def device_pass_qualifier(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """This is __device__ only where __CUDA_ARCH__ is defined. nvcc's host pass does not look into
    device code, but clang's does, so both passes need both qualifiers."""
    for callee in (note for note in notes if _WRONG_SIDE.match(note.message)):
        start = declaration_start(callee.code, callee.offset)
        head = callee.code[start : callee.offset]
        if _ONLY_FOR_DEVICE.search(callee.code[:start], max(start - 300, 0)):
            yield callee.insert(start, "__host__ __device__ ")
        for macro in NAME.findall(head):
            yield from _qualify_macro(macro, error.files, {macro})


def _qualify_macro(name: str, files: Mapping[str, str], seen: set[str]) -> Iterator[Patch]:
    """Give each definition both qualifiers, if one has __device__ only for the device pass."""
    definitions = [
        (path, found)
        for path, text in files.items()
        if name in text
        for found in DEFINITION.finditer(code_of(text))
        if found[1] == name
    ]
    on_device = any("__device__" in f[3] and "__CUDA_ARCH__" in files[p] for p, f in definitions)
    for path, found in definitions:
        if on_device and len(definitions) > 1 and len(set(_SPACE.findall(found[3]))) < 2:
            yield Patch(path, found.end(2), found.end(2), " __host__ __device__")
        for inner in set(NAME.findall(found[3])) - seen:
            yield from _qualify_macro(inner, files, seen | {inner})


_DEFAULTED = re.compile(r"[^;{}]*=\s*default\s*;")


@MENDERS.of(
    "no matching constructor|no viable overloaded|reference to __|call to implicitly-deleted"
)
def _defaulted_member(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc ignores __host__ and __device__ on a member that is declared `= default`."""
    for callee in (note for note in notes if _WRONG_SIDE.match(note.message)):
        if _DEFAULTED.match(callee.code, callee.offset):
            start = declaration_start(callee.code, callee.offset)
            for word in _SPACE_AND_BLANKS.finditer(callee.code, start, callee.offset):
                yield callee.patch(*word.span(), "")


@MENDERS.of("__constant__, __device__, and __managed__ are not allowed on non-static local")
def _device_shared(error: Spot, notes: Sequence[Spot]) -> Iterator[Patch]:
    """nvcc takes __device__ beside __shared__ in a function, where it adds nothing."""
    for spot in (error, *notes):
        start = declaration_start(spot.code, spot.offset)
        if specifiers := re.compile(r"[\w\s()]*\b__shared__\b[\w \t]*").match(spot.code, start):
            for word in _SPACE_AND_BLANKS.finditer(spot.code, *specifiers.span()):
                yield spot.patch(*word.span(), "")


_BLOCK = re.compile(
    r"^[ \t]*(#[ \t]*if(?:def)?[ \t]+(?:defined[ \t(]+)?(\w+)\)?)[ \t]*\r?\n([^#]*)#[ \t]*endif",
    re.MULTILINE,
)
_UNKNOWN_CALLEE = (
    r"(?:(?:no matching (?:member )?function for )?call to|use of undeclared identifier"
    r"|no member named|no matching constructor for initialization of) '(?:\w+::)*(\w+)"
)


@MENDERS.of(_UNKNOWN_CALLEE)
def _device_pass_function(error: Spot, _: Sequence[Spot]) -> Iterator[Patch]:
    """These __device__ functions exist only where __CUDA_ARCH__ is defined. nvcc's host pass does
    not look into the device code that calls them, but clang's does, so both passes need them."""
    name = re.findall(_UNKNOWN_CALLEE, error.message)[0]
    defines_it = re.compile(rf"\b__device__\b[^;{{}}()]*\b{name}\s*\(")
    for path, text in error.files.items():
        for block in _BLOCK.finditer(code_of(text)) if name in text else ():
            is_for_device = defines_it.search(block[3]) and "__host__" not in block[3]
            if is_for_device and _marks_device_pass(block[2], error):
                yield Patch(path, *block.span(1), "#if defined(__CUDACC__) || defined(__HIPCC__)")


def _marks_device_pass(macro: str, error: Spot) -> bool:
    """It may be one of the user's, which the first branch of a test of CUDA's defines."""
    if macro == "__CUDA_ARCH__":
        return True
    test = r"#[ \t]*if(?:def[ \t]+|[ \t]+defined[ \t(]+)__CUDA_ARCH__\)?[ \t]*\r?\n"
    define = r"\s*#[ \t]*define[ \t]"
    defined = re.compile(rf"{test}(?:{define}.*\n)*?{define}+{macro}\b[ \t(]*1?\)?\s*\n")
    texts = (code_of(text) for text in error.files.values() if macro in text)
    return any(map(defined.search, texts))
