"""The names that a set of headers declares at file scope."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from workbench.analysis import reader
from workbench.analysis.nodes import Node, Rows
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.diagnostics import run_tool
from workbench.toolchain.passes import pass_command

Kind = Literal["function", "type", "constant"]

_KINDS: dict[str, Kind] = {
    "FunctionDecl": "function",
    **dict.fromkeys(("CXXRecordDecl", "EnumDecl", "TypedefDecl", "TypeAliasDecl"), "type"),
    **dict.fromkeys(("EnumConstantDecl", "VarDecl"), "constant"),
}
_OPEN_SCOPES = ("LinkageSpecDecl", "EnumDecl", "FunctionTemplateDecl")
_MACRO = re.compile(r"^#define (\w+)\S*(.*)", re.MULTILINE)


@dataclass
class Declared:
    kind: Kind
    tag: str | None = None
    """The struct, union or enum that a type is, or points to."""
    parameter_counts: set[int] = field(default_factory=set)
    """Those of a function's overloads."""


def declared_names(target: Target, headers: Sequence[str]) -> dict[str, Declared]:
    """A macro that stands for a function or a type counts as one."""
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
    found: dict[str, Declared] = {}
    for node in map(rows.__getitem__, rows.own):
        is_global = not node.scope or node.kind == "EnumConstantDecl"
        is_global &= all(outer.kind in _OPEN_SCOPES for outer in node.ancestors())
        if is_global and node.kind in _KINDS and node.name.isidentifier():
            _add(found, node)
    return found | {name: _meaning(body, found) for name, body in _MACRO.findall(macros)}


def _meaning(body: str, declared: dict[str, Declared]) -> Declared:
    """That of `NAME` or `WRAPPER(NAME)`. Any other macro is a constant."""
    alias = re.fullmatch(r"\s*(?:\w+\()?(\w+)\)?", body)
    return (alias and declared.get(alias[1])) or Declared("constant")


def _add(found: dict[str, Declared], node: Node) -> None:
    declared = found.setdefault(node.name, Declared(_KINDS[node.kind]))
    if declared.kind == "function":
        declared.parameter_counts.add(len(node.parameters))
    elif declared.kind == "type":
        meant = node.type.element if node.type.kind == "pointer" else node.type
        if meant and meant.declaration and meant.name.isidentifier():
            declared.tag = meant.name
