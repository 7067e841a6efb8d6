"""The device code of one source file, as it travels in objects, archives and links."""

import json
import mmap
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from urllib.parse import quote, unquote

from workbench.toolchain.cache import digest

SECTION = ".workbench_device"
MARK = b"\0workbench device code 1\0"

_HEAD = struct.Struct("<?QQQ")


@dataclass(frozen=True)
class Unit:
    name: str
    arch: str
    bitcode: bytes
    defined: tuple[str, ...] = ()
    """With separable compilation, the symbols that it gives to other units."""
    undefined: tuple[str, ...] = ()
    uses_openmp: bool = False
    relocatable: bytes = b""
    """With separable compilation for AMD, the bitcode that ROCm's own link would take."""
    awaits_device_link: bool = False
    """A real link for AMD fails on such an object, unless it is given `-fgpu-rdc`."""

    def encode(self) -> bytes:
        fields = [self.name, self.arch, self.defined, self.undefined, self.uses_openmp]
        text = json.dumps(fields).encode()
        parts = text, self.bitcode, self.relocatable
        return MARK + _HEAD.pack(self.awaits_device_link, *map(len, parts)) + b"".join(parts)


def unit_name(source: Path, *variant: object) -> str:
    """One source may be compiled several times, with other flags, into one program."""
    return f"{quote(bytes(source.absolute()))};{digest(*variant)}"


def source_of(name: str) -> Path:
    return Path(unquote(name.partition(";")[0], errors="surrogateescape"))


def contains(path: Path, *marks: bytes) -> bool:
    if not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        return any(data.find(mark) >= 0 for mark in marks)


def units_in(path: Path) -> Iterator[Unit]:
    """Of an object, an archive or a linked file, in order."""
    data, at = path.read_bytes(), 0
    while (at := data.find(MARK, at)) >= 0:
        awaits, *sizes = _HEAD.unpack_from(data, at + len(MARK))
        edges = list(accumulate(sizes, initial=at + len(MARK) + _HEAD.size))
        text, code, real = (data[start:end] for start, end in pairwise(edges))
        name, arch, defined, undefined, openmp = json.loads(text)
        yield Unit(name, arch, code, tuple(defined), tuple(undefined), openmp, real, awaits)
        at = edges[-1]


def mark_as_device_linked(path: Path) -> None:
    path.write_bytes(path.read_bytes().replace(MARK + b"\1", MARK + b"\0"))
