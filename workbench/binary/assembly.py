"""The instructions of each function in a code object, with the source lines that they come from."""

import linecache
import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from workbench.binary.containers import tool_output

_AMD = re.compile(
    r"[0-9a-f]+ <(?P<function>.+)>:|; (?P<path>.+):(?P<line>\d+)|\t(?P<text>\w.*?)\s*(?://.*)?"
)
_NVIDIA = re.compile(
    r"\.text\.(?P<function>.+):"
    r'|\s*//## File "(?P<path>.+?)", line (?P<line>\d+).*'
    r"|\s*/\*[0-9a-f]+\*/\s+(?P<text>.*?)\s*;"
)
_PADDING = ("s_code_end", "s_nop", "NOP")


@dataclass(frozen=True)
class Instruction:
    text: str
    path: str | None
    line: int

    @property
    def operation(self) -> str:
        return next(word for word in self.text.split() if not word.startswith("@"))


def disassemble(image: bytes, arch: str) -> dict[str, list[Instruction]]:
    """By mangled name. Lines are known only for code that was compiled with `-g`."""
    nvidia = arch.startswith("sm_")
    command = ["nvdisasm", "--print-code", "-g"] if nvidia else ["llvm-objdump", "-d", "-l"]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "image").write_bytes(image)
        listing = tool_output([*command, "image"], scratch)
    functions: dict[str, list[Instruction]] = {}
    current: list[Instruction] = []
    path, line = None, 0
    for found in filter(None, map((_NVIDIA if nvidia else _AMD).fullmatch, listing.splitlines())):
        if found["function"]:
            current, path, line = functions.setdefault(found["function"], []), None, 0
        elif found["path"]:
            path, line = found["path"], int(found["line"])
        else:
            current.append(Instruction(" ".join(found["text"].split()), path, line))
    for instructions in functions.values():
        while instructions and instructions[-1].operation in _PADDING:
            instructions.pop()
    return functions


def render_assembly(instructions: Iterable[Instruction]) -> str:
    lines, place = [], None
    for instruction in instructions:
        if instruction.path and (instruction.path, instruction.line) != place:
            place = instruction.path, instruction.line
            text = linecache.getline(*place).strip() if Path(place[0]).is_file() else ""
            lines.append(f"  ; {Path(instruction.path).name}:{instruction.line}  {text}".rstrip())
        lines.append(f"    {instruction.text}")
    return "\n".join(lines)
