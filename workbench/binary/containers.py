"""Find the device code in archives, host objects and bundles."""

import re
import struct
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workbench.binary.elf import ELF_MAGIC, Damaged, parse_elf, symbols, take
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.process import run_process

_ARCHIVE, _THIN_ARCHIVE = b"!<arch>\n", b"!<thin>\n"
_BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
_COMPRESSED_BUNDLE = b"CCOB"
_BITCODE = b"BC\xc0\xde"
_CUDA_FAT_BINARY = struct.pack("<I", 0xBA55ED50)
_ANY_BUNDLE = re.compile(b"|".join([_BUNDLE, _COMPRESSED_BUNDLE]))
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
    position, long_names = len(_ARCHIVE), b""
    while position < len(data):
        header = take(data, position, 60, "the header of a member")
        name, size = header[:16].rstrip(), int(header[48:58])
        is_table = name in (b"/", b"//", b"/SYM64/")
        stored = size if is_table or data.startswith(_ARCHIVE) else 0
        member = take(data, position + 60, stored, "a member")
        position += 60 + stored + stored % 2
        if name == b"//":
            long_names = member
        elif not is_table:
            if name.startswith(b"/"):
                name = long_names[int(name[1:]) :].partition(b"\n")[0]
            text = name.removesuffix(b"/").decode(errors="replace")
            yield text, member if stored == size else (path.parent / text).read_bytes()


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
    position = 0
    while found := _ANY_BUNDLE.search(data, position):
        read = _bundle if found[0] == _BUNDLE else _compressed_bundle
        entries, position = read(data, found.start())
        yield _bundled(origin, entries)


def _bundled(origin: str, entries: dict[str, bytes]) -> Module:
    entries = {name: data for name, data in entries.items() if data and "gfx" in name}
    relocatable = any(entry.startswith(_BITCODE) for entry in entries.values())
    labels = tuple(name[name.index("gfx") :].partition(":")[0] for name in entries)
    return Module(origin, tuple(map(_compiled, entries.values())), relocatable, labels)


def _bundle(data: bytes, start: int) -> tuple[dict[str, bytes], int]:
    """The entries of the bundle at `start`, and where it ends."""
    position = start + len(_BUNDLE)
    (count,) = struct.unpack("<Q", take(data, position, 8, "a bundle's header"))
    position += 8
    entries, end = {}, position
    for _ in range(count):
        offset, size, length = struct.unpack("<3Q", take(data, position, 24, "a bundle's header"))
        name = take(data, position + 24, length, "a bundle's header").decode()
        entries[name] = take(data, start + offset, size, "a code object")
        position += 24 + length
        end = max(end, position, start + offset + size)
    return entries, end


def _compressed_bundle(data: bytes, start: int) -> tuple[dict[str, bytes], int]:
    header = take(data, start, 16, "a bundle's header")
    (size,) = struct.unpack_from("<I" if header[4] == 2 else "<Q", header, 8)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "in").write_bytes(take(data, start, size, "a compressed bundle"))
        bundler = ["clang-offload-bundler", "-type=o", "-input=in"]
        names = [
            name for name in tool_output([*bundler, "-list"], scratch).split() if "gfx" in name
        ]
        outputs = [f"-output={index}" for index in range(len(names))]
        tool_output([*bundler, "-unbundle", f"-targets={','.join(names)}", *outputs], scratch)
        entries = {name: Path(scratch, str(n)).read_bytes() for n, name in enumerate(names)}
    return entries, start + max(size, len(header))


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
