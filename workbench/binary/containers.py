"""Find the device code in archives, host objects and bundles."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from workbench.binary.elf import ELF_MAGIC, Damaged, parse_elf, symbols
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.process import run_process

_ARCHIVE, _THIN_ARCHIVE = b"!<arch>\n", b"!<thin>\n"
_BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
_COMPRESSED_BUNDLE = b"CCOB"
_BITCODE = b"BC\xc0\xde"
_CUDA_FAT_BINARY = (0xBA55ED50).to_bytes(4, "little")
_ANY_BUNDLE = re.compile(_BUNDLE + b"|" + _COMPRESSED_BUNDLE + rb"[\x01-\x09]\0")
_SECONDS = 300

MAGICS = (
    *(ELF_MAGIC, _ARCHIVE, _THIN_ARCHIVE, _BITCODE),
    *(_BUNDLE, _COMPRESSED_BUNDLE, _CUDA_FAT_BINARY),
)


@dataclass(frozen=True)
class Module:
    """What one source file, or one device link, gave: an ELF image for each target."""

    origin: str
    images: tuple[bytes, ...]
    relocatable: bool = False
    """Whether the device link is still to come. The images are then compiled from bitcode."""
    labels: tuple[str, ...] = ()
    """The target of each image, as far as the container tells."""
    expects_kernels: bool = False
    """Whether the host code beside it registers kernels."""


def find_modules(data: bytes, path: Path, origin: str) -> Iterator[Module]:
    if data.startswith((_ARCHIVE, _THIN_ARCHIVE)):
        for name, member in _members(data, path):
            if member.startswith(MAGICS):
                yield from find_modules(member, path, f"{origin}({name})")
    elif data.startswith(ELF_MAGIC):
        yield from _in_elf(data, origin)
    elif data.startswith(_CUDA_FAT_BINARY):
        yield Module(origin, _cubins(data))
    elif data.startswith(_BITCODE):
        if b"amdgcn-amd-amdhsa" in data:
            yield Module(origin, (_compiled(data),), relocatable=True)
    else:
        yield from _in_bundles(data, origin)


def _members(data: bytes, path: Path) -> Iterator[tuple[str, bytes]]:
    with tempfile.TemporaryDirectory() as scratch:
        archive, folder = Path(scratch, "in.a"), Path(scratch, "members")
        archive.write_bytes(data)
        folder.mkdir()
        if data.startswith(_THIN_ARCHIVE):  # It holds only the paths of its members.
            names = tool_output(["llvm-ar", "t", str(path.absolute())], scratch).splitlines()
            yield from ((Path(name).name, Path(name).read_bytes()) for name in names)
            return
        names = tool_output(["llvm-ar", "t", "in.a"], scratch).splitlines()
        tool_output(["llvm-ar", "x", str(archive)], str(folder))
        counts, seen = Counter(names), Counter[str]()
        for name in names:
            seen[name] += 1
            if counts[name] > 1:  # Members of one name replace each other when they are extracted.
                tool_output(["llvm-ar", "xN", str(seen[name]), str(archive), name], str(folder))
            yield name, (folder / Path(name).name).read_bytes()


def _in_elf(data: bytes, origin: str) -> Iterator[Module]:
    elf = parse_elf(data)
    if elf["e_machine"] in ("EM_AMDGPU", "EM_CUDA"):
        yield Module(origin, (data,))
        return
    sections = {section.name: section for section in elf.iter_sections()}
    prefix = f"{_BUNDLE.decode()}hip"
    if bitcode := {name: sections[name].data() for name in sections if name.startswith(prefix)}:
        yield _bundled(origin, bitcode)
    if ".hip_fatbin" in sections:
        # A linked program has one bundle for each file, one after the other.
        yield from _in_bundles(sections[".hip_fatbin"].data(), origin)
    if sections.keys() & {".nv_fatbin", "__nv_relfatbin"}:
        yield Module(origin, _cubins(data))
    imports = (found.name for found in symbols(elf, ".dynsym") if found["st_shndx"] == "SHN_UNDEF")
    if "__hipRegisterFunction" in imports:
        yield Module(origin, (), expects_kernels=True)


def _in_bundles(data: bytes, origin: str) -> Iterator[Module]:
    """Each bundle starts at a multiple of 8 bytes. The bundler ignores what follows one."""
    starts = [found.start() for found in _ANY_BUNDLE.finditer(data) if found.start() % 8 == 0]
    for start, end in pairwise([*starts, len(data)]):
        yield _bundled(origin, _unbundled(data[start:end]))


def _bundled(origin: str, entries: dict[str, bytes]) -> Module:
    entries = {name: data for name, data in entries.items() if data and "gfx" in name}
    relocatable = any(entry.startswith(_BITCODE) for entry in entries.values())
    labels = tuple(name[name.index("gfx") :] for name in entries)
    return Module(origin, tuple(map(_compiled, entries.values())), relocatable, labels)


def _unbundled(bundle: bytes) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "in").write_bytes(bundle)
        bundler = ["clang-offload-bundler", "-type=o", "-input=in"]
        listed = tool_output([*bundler, "-list"], scratch).split()
        if not listed:
            raise Damaged("a bundle of its device code cannot be read")
        names = sorted(name for name in listed if "gfx" in name)
        outputs = [f"-output={index}" for index in range(len(names))]
        if names:
            tool_output([*bundler, "-unbundle", f"-targets={','.join(names)}", *outputs], scratch)
        return {name: Path(scratch, str(index)).read_bytes() for index, name in enumerate(names)}


def _compiled(entry: bytes) -> bytes:
    if not entry.startswith(_BITCODE):
        return entry
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "in.bc").write_bytes(entry)
        text = tool_output(["llvm-dis", "in.bc", "-o", "-"], scratch)
        processor = re.search(r'"target-cpu"="(\w+)"', text)
        flags = [f"-mcpu={processor[1]}"] if processor else []
        tool_output(["llc", "-O3", "-filetype=obj", *flags, "in.bc", "-o", "out"], scratch)
        return Path(scratch, "out").read_bytes()


def _cubins(data: bytes) -> tuple[bytes, ...]:
    """NVIDIA's container is not documented, and may be compressed, so its own tool opens it."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "in").write_bytes(data)
        tool_output(["cuobjdump", "--extract-elf", "all", "in"], scratch)
        return tuple(path.read_bytes() for path in sorted(Path(scratch).glob("*.cubin")))


def tool_output(command: list[str], folder: str) -> str:
    tool = find_toolchain().tool(command[0])
    result = run_process([tool, *command[1:]], timeout=_SECONDS, cwd=Path(folder))
    if result.status != 0:
        raise Damaged(f"{tool.name} says: {result.abnormal_end or result.stderr.strip()}")
    return result.stdout
