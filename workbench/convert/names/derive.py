"""Derive the name tables from CUDA's headers and ROCm's.

    python -m workbench.convert.names.derive

Two names of one kind pair if they differ only in their prefix, or else only in case, underscores
and the synonyms in `spellings.toml`. Functions must take equally many arguments.
`exceptions.txt` has the rest.
"""

import re
import tempfile
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from workbench.analysis import reader
from workbench.analysis.nodes import Rows
from workbench.convert.names import FOLDER, read_table
from workbench.files import write_atomically
from workbench.settings import Settings
from workbench.targets import DEFAULT_ARCH, DEFAULT_REFERENCE_ARCH, Target, get_target
from workbench.toolchain.diagnostics import run_tool
from workbench.toolchain.passes import pass_command

SPELLINGS = tomllib.loads((FOLDER / "spellings.toml").read_text(encoding="utf-8"))

_KINDS = {node: kind for kind, nodes in SPELLINGS["kinds"].items() for node in nodes}
_OPEN_SCOPES = ("LinkageSpecDecl", "EnumDecl", "FunctionTemplateDecl")
_MACRO = re.compile(r"^#define (\w+)\S*(.*)", re.MULTILINE)
_LIBRARIES = "blas|fft|rand|solver|sparse"
_VERSION = re.compile(r"_v\d(?=(?:_64|_st)?$)|(?<=Params)V2$")
_SUFFIX = re.compile(r"(?:_t|_st|_enum|_union|_e)$")
_SYNONYMS: dict[str, str] = SPELLINGS["synonyms"]
_LEVELS = (dict[str, str](), _SYNONYMS, _SYNONYMS | SPELLINGS["dimensions"])
_NOT_API = re.compile(SPELLINGS["not_api"])


@dataclass
class Declared:
    kind: str
    tag: str | None = None
    """The struct, union or enum that a type is, or points to."""
    parameter_counts: set[int] = field(default_factory=set)
    """Those of a function's overloads."""

    def fits(self, other: "Declared") -> bool:
        counts = self.parameter_counts, other.parameter_counts
        return self.kind == other.kind and (not all(counts) or bool(set.intersection(*counts)))


Names = dict[str, Declared]


def _declared(target: Target, headers: Sequence[str]) -> Names:
    """The names at file scope. A macro that stands for a function or a type counts as one."""
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch) / ("names.cu" if target.language == "cuda" else "names.hip")
        source.write_text("".join(f"#include <{header}>\n" for header in headers))
        host = pass_command(source, target, "host", Settings())
        device = pass_command(source, target, "device", Settings())
        macros = run_tool([*host, "-w", "-E", "-dM", source], source)
        command = [*device, "-w", "-ferror-limit=0", "-Xclang", "-skip-function-bodies"]
        texts = {str(source): source.read_bytes()}
        # The tree holds only the user's files, so a second parse takes the headers for such.
        texts |= {name: Path(name).read_bytes() for name in reader.read(command, texts)["inputs"]}
        rows = Rows(reader.read(command, texts), ())
    found: Names = {}
    for node in map(rows.__getitem__, rows.own):
        is_global = not node.scope or node.kind == "EnumConstantDecl"
        is_global &= all(outer.kind in _OPEN_SCOPES for outer in node.ancestors())
        if is_global and node.kind in _KINDS and node.name.isidentifier():
            declared = found.setdefault(node.name, Declared(_KINDS[node.kind]))
            meant = node.type.element if node.type.kind == "pointer" else node.type
            if declared.kind == "function":
                declared.parameter_counts.add(len(node.parameters))
            elif declared.kind == "type" and meant and meant.declaration:
                declared.tag = meant.name if meant.name.isidentifier() else declared.tag
    return found | {name: _meaning(body, found) for name, body in _MACRO.findall(macros)}


def _meaning(body: str, declared: Names) -> Declared:
    """That of `NAME` or `WRAPPER(NAME)`. Any other macro is a constant."""
    alias = re.fullmatch(r"\s*(?:\w+\()?(\w+)\)?", body)
    return (alias and declared.get(alias[1])) or Declared("constant")


def _with_hip_prefix(name: str) -> str | None:
    for pattern, prefix in SPELLINGS["prefixes"].items():
        if found := re.match(pattern, name):
            return f"{prefix}{name[found.end() :]}"
    return None


def _loosely(name: str, synonyms: dict[str, str]) -> str:
    key = _SUFFIX.sub("", name).replace("_", "").lower()
    for pattern, word in synonyms.items():
        key = re.sub(pattern, word, key)
    return key


def _matcher(rocm: Names, pattern: str) -> Callable[[list[str], Declared], str | None]:
    """Finds the name, among those that fit `pattern`, that is most like one of some spellings."""
    names = {name: rocm[name] for name in rocm if re.match(pattern, name)}
    ranked = sorted(names, key=lambda name: (name.endswith("_t"), -len(name), name))
    loose = [{(_loosely(one, level), names[one].kind): one for one in ranked} for level in _LEVELS]

    def find(spellings: list[str], wanted: Declared) -> str | None:
        alike = list(spellings)
        for table, level in zip(loose, _LEVELS, strict=True):
            alike += (table.get((_loosely(name, level), wanted.kind), "") for name in spellings)
        return next((name for name in alike if name in names and wanted.fits(names[name])), None)

    return find


def _spellings(name: str, hip: str, kind: str) -> Iterator[str]:
    """Where HIP has two forms, the driver's calls get the `hipDrv` or `hipModule` one."""
    for spelling in (hip, _VERSION.sub("", hip)):
        if kind == "function" and re.match("cu[A-Z]", name):
            yield from (f"hip{family}{spelling[3:]}" for family in ("Drv", "Module"))
        yield spelling


def _pair(cuda: Names, rocm: Names) -> dict[str, str]:
    exceptions = read_table("exceptions.txt")
    find = _matcher(rocm, r"(?i)(?:make_|__)?hip(?!rtc_jit)|roctx")
    pairs = {}
    for name, declared in cuda.items():
        hip = _with_hip_prefix(name)
        if hip and name not in rocm and not _NOT_API.search(name):
            base = _VERSION.sub("", name)
            exception = exceptions.get(base) if cuda.get(base, declared) == declared else None
            spellings = list(_spellings(name, hip, declared.kind))
            pairs[name] = exception or find(spellings, declared) or "-"
    pairs |= exceptions
    for name, hip in list(pairs.items()):  # A struct's own name follows that of its typedef.
        tag = cuda[name].tag if name in cuda else None
        if tag and tag not in (name, *exceptions) and re.search("_st$|_enum$|_union$|^_", tag):
            pairs[tag] = (hip in rocm and rocm[hip].tag) or pairs.get(tag, hip)
    for name in rocm:  # ROCm's libraries keep calls that CUDA's have dropped.
        if re.match(rf"hip(?!blasLt)(?:{_LIBRARIES})[A-Z]|HIP(?:{_LIBRARIES.upper()})_", name):
            old = ("cu" if name[0] == "h" else "CU") + name[3:]
            if old not in pairs and not _NOT_API.search(name):
                pairs[old] = name
    return pairs


def _pair_rocblas(pairs: dict[str, str], cuda: Names, rocm: Names) -> dict[str, str]:
    find = _matcher(rocm, "rocblas_")
    found = {
        name: find([f"roc{hip[3:]}"], cuda.get(name, rocm[hip])) or "-"
        for name, hip in pairs.items()
        if re.match("(?i)hipblas(?!lt)", hip)
    }
    exceptions = read_table("rocblas_exceptions.txt")
    found = {name: exceptions.get(_VERSION.sub("", name), roc) for name, roc in found.items()}
    return found | exceptions


def _loses_tag(name: str, hip: str, cuda: Names, rocm: Names) -> bool:
    """Whether `struct name` is valid and `struct hip` is not."""
    is_tag = name in cuda and cuda[name].tag == name
    return is_tag and hip in rocm and rocm[hip].tag not in (hip, f"{hip}R0600")


def _write(name: str, pairs: dict[str, str]) -> None:
    lines = ["# Made by derive.py. To change a name, edit the exceptions and run it again."]
    lines += (" ".join(pair) for pair in sorted(pairs.items()))
    write_atomically(FOLDER / name, "".join(f"{line}\n" for line in lines).encode())


def main() -> None:
    cuda = _declared(get_target(DEFAULT_REFERENCE_ARCH), SPELLINGS["cuda_headers"].split())
    rocm = _declared(get_target(DEFAULT_ARCH), SPELLINGS["rocm_headers"].split())
    pairs = _pair(cuda, rocm)
    _write("hip.txt", {name: hip for name, hip in pairs.items() if hip not in ("-", name)})
    _write("missing.txt", {name: hip for name, hip in pairs.items() if hip == "-"})
    untagged = {name: hip for name, hip in pairs.items() if _loses_tag(name, hip, cuda, rocm)}
    _write("untagged.txt", untagged)
    rocblas = _pair_rocblas(pairs, cuda, rocm)
    _write("rocblas.txt", {name: roc for name, roc in rocblas.items() if roc != "-"})


if __name__ == "__main__":
    main()
