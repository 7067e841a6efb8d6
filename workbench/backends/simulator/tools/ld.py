"""Takes the linker's command line. A link with nothing for a GPU in it goes to the real linker.

Any other is made twice. The first link shows which objects go in, and which GPU calls they make.
"""

import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.backends.simulator.linking import unsupported_calls
from workbench.backends.simulator.program import Refusal, retargeted
from workbench.backends.simulator.shared_runtime import (
    RUNTIME_NAME,
    SharedRuntime,
    shared_runtime,
    shared_stand_in,
)
from workbench.backends.simulator.stand_ins import lacking, stand_ins
from workbench.backends.simulator.tools.pytorch import lacking_functions, plain_names
from workbench.backends.simulator.tools.toolset import (
    COUNTS,
    DEVICE_LINK,
    Toolset,
    call,
    with_response_files,
)
from workbench.backends.simulator.tools.units import (
    MARK,
    Unit,
    contains,
    mark_as_device_linked,
    source_of,
    units_in,
)
from workbench.errors import WorkbenchError
from workbench.libraries.table import is_gpu_call, is_gpu_link
from workbench.toolchain.commands import cxx_command
from workbench.toolchain.diagnostics import run_tool
from workbench.toolchain.fatbin import device_link_command
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.process import run_process

_LINK_SECONDS = 1800
_UNDEFINED = re.compile(r"undefined (?:symbol: |reference to .)(\w+)")
_LIBRARY_FILE = re.compile(r"lib([\w+-]+)\.(?:a|so[\d.]*)")
_OWN_LIBRARY = re.compile(r"hipblasLt|hiprtc|(?:hip|roc)(?:blas|fft|rand|solver|sparse)(?=[A-Z_])")
_SYSTEM_FOLDERS = ("/usr/lib", "/lib")
_OF_PYTORCH = ("torch_cpu", "torch_python")
"""They are too large to search, and have no device code."""
_NOT_INPUTS = ("-o", "-soname", "-h", "-plugin", "-dynamic-linker", "-rpath", "-Map")
# Only low addresses have a shadow. Programs lie below this range, and device memory above it.
_LIBRARY_ADDRESSES = range(1 << 35, (1 << 36) - (1 << 30), 1 << 21)


@dataclass(frozen=True)
class _Line:
    words: list[str]
    """Without the vendor's libraries."""
    inputs: list[Path]
    """The files that hold device code, or that need the runtime."""
    vendor_libraries: set[str]
    output: Path

    @property
    def is_library(self) -> bool:
        return "-shared" in self.words or "--shared" in self.words


def run(toolset: Toolset, name: str, words: Sequence[str]) -> int:
    real = (name != "ld.lld" and shutil.which(name)) or find_toolchain().tool("ld.lld")
    line = _read(list(with_response_files(words)))
    if not line.inputs and not line.vendor_libraries:
        return call([real, *words])
    if "-r" in line.words or "--relocatable" in line.words:
        if not (status := call([real, *line.words])) and DEVICE_LINK in os.environ:
            mark_as_device_linked(line.output)
        return status
    if "-static" in line.words:
        raise WorkbenchError("a simulated program needs a shared library; link it without -static")
    with tempfile.TemporaryDirectory(prefix="workbench-") as scratch:
        return _link(toolset, Path(real), line, Path(scratch))


def _read(words: list[str]) -> _Line:
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in ("-l", "-L"):
            joined[-1] += word
        else:
            joined.append(word)
    folders = [Path(word[2:]) for word in joined if word.startswith("-L")]
    kept, inputs, vendors, output = [], [], set(), "a.out"
    for before, word in zip(["", *joined], joined, strict=False):
        output = word if before == "-o" else output
        name, path = ("", None) if before in _NOT_INPUTS else _input(word, folders)
        is_system = path and str(path.resolve()).startswith(_SYSTEM_FOLDERS)
        is_system = is_system or name in _OF_PYTORCH
        if path and not is_system and contains(path, MARK, RUNTIME_NAME.encode()):
            inputs.append(path)
        elif name and is_gpu_link(name):
            vendors.add(name)
            continue
        kept.append(word)
    return _Line(kept, inputs, vendors, Path(output))


def _input(word: str, folders: Sequence[Path]) -> tuple[str, Path | None]:
    """The library's name if the word is one, and the file if it is found."""
    if word.startswith("-l") and word[2:3] != ":":
        files = (folder / f"lib{word[2:]}.{end}" for folder in folders for end in ("so", "a"))
        return word[2:], next(filter(Path.is_file, files), None)
    if word.startswith("-l:"):
        files = (folder / word[3:] for folder in folders)
    else:
        files = (Path(one) for one in [word] if not word.startswith("-"))
    library = _LIBRARY_FILE.fullmatch(Path(word.removeprefix("-l:")).name)
    return library[1] if library else "", next(filter(Path.is_file, files), None)


def _link(toolset: Toolset, real: Path, line: _Line, scratch: Path) -> int:
    first = scratch / "first"
    lenient = ["-z", "defs", "--warn-unresolved-symbols", "--no-fatal-warnings", "--no-demangle"]
    command = [str(real), *line.words, *lenient, "--allow-shlib-undefined", "-o", str(first)]
    trial = run_process(command, timeout=_LINK_SECONDS, env={"LC_ALL": "C"})
    if trial.status:
        lines = trial.stderr.splitlines(keepends=True)
        sys.stderr.writelines(one for one in lines if not _UNDEFINED.search(one))
        return 1
    units = _with_needed(list(units_in(first)), line.inputs)
    calls = sorted(filter(is_gpu_call, set(_UNDEFINED.findall(trial.stderr))))
    _refuse_what_a_gpu_link_would(toolset, line, units, calls, scratch)
    runtime = shared_runtime(toolset.target, sanitize=toolset.sanitize)
    of_pytorch = lacking_functions(_UNDEFINED.findall(trial.stderr))
    added = _additions(toolset, runtime, units, [*calls, *of_pytorch], scratch)
    words = [word for word in line.words if word not in ("-pie", "--pic-executable")]
    if line.is_library:
        address = _LIBRARY_ADDRESSES[
            zlib.crc32(bytes(line.output.absolute())) % len(_LIBRARY_ADDRESSES)
        ]
        option = "--image-base" if real.name == "ld.lld" else "-Ttext-segment"
        words += [f"{option}={address:#x}", "-z", "nodelete"]
    else:
        words += ["--defsym=sim_own_program=_start"]
    # The runtime comes before the C library, whose clocks it replaces.
    wrapped = [f"--wrap={name}" for name in runtime.replaced]
    return call([real, runtime.library, *words, *added, *wrapped])


def _with_needed(units: list[Unit], inputs: Iterable[Path]) -> list[Unit]:
    """An archive's member may be needed only for its device code, which the linker cannot see."""
    archives = [path for path in inputs if path.suffix == ".a"]
    if not any(unit.undefined for unit in units):
        return units
    spare = [unit for path in archives for unit in units_in(path)]
    while True:
        missing = {name for unit in units for name in unit.undefined}
        missing -= {name for unit in units for name in unit.defined}
        if not (needed := next((one for one in spare if missing.intersection(one.defined)), None)):
            return units
        units = [*units, needed]


def _refuse_what_a_gpu_link_would(
    toolset: Toolset, line: _Line, units: Sequence[Unit], calls: Sequence[str], scratch: Path
) -> None:
    for unit in units:
        source = source_of(unit.name)
        if unit.arch != toolset.arch:
            raise WorkbenchError(
                f"{source} was compiled for {unit.arch}, not for {toolset.arch}; "
                "build each target in a folder of its own"
            )
        if unit.awaits_device_link and DEVICE_LINK not in os.environ:
            raise WorkbenchError(
                f"undefined symbol: __hip_fatbin: {source} was compiled with -fgpu-rdc, so ROCm's "
                "compiler must link it, with -fgpu-rdc --hip-link"
            )
    if toolset.target.language != "hip":
        return
    for name in () if line.is_library else calls:
        if (own := _OWN_LIBRARY.match(name)) and own[0].lower() not in line.vendor_libraries:
            raise WorkbenchError(f"undefined symbol: {name}: the link lacks -l{own[0].lower()}")
    if separable := [unit for unit in units if unit.relocatable]:
        bitcode = _written({unit.name: unit.relocatable for unit in separable}, scratch / "real")
        command = device_link_command(toolset.target, bitcode.values(), scratch / "real/linked")
        run_tool(command, source_of(separable[0].name))


def _written(bitcode: Mapping[str, bytes], folder: Path) -> dict[str, Path]:
    """By the name of each unit."""
    folder.mkdir()
    paths = {name: folder / f"{n}-{source_of(name).stem}.bc" for n, name in enumerate(bitcode)}
    for name, path in paths.items():
        path.write_bytes(bitcode[name])
    return paths


def _additions(
    toolset: Toolset,
    runtime: SharedRuntime,
    units: Sequence[Unit],
    calls: Sequence[str],
    scratch: Path,
) -> list[str | Path]:
    """The retargeted device code with what it needs, libraries' stand-ins, and stubs."""
    toolchain = find_toolchain()
    added: list[str | Path] = []
    refusal = None
    if units:
        code = _written({unit.name: unit.bitcode for unit in units}, scratch / "simulated")
        source = source_of(units[0].name)
        settings, counts = toolset.link_settings(), COUNTS in os.environ
        try:
            added += [retargeted(code, toolset.target, source, settings, counts=counts), "-lm"]
            added += toolchain.prefix.glob("lib/gcc/*/*/libgcc.a")
        except Refusal as error:
            refusal = str(error)
    needed = [name for name in calls if name not in runtime.symbols]
    libraries = stand_ins(needed, toolset.target)
    added += (shared_stand_in(one, runtime) for one in libraries)
    if (missing := lacking(needed, libraries)) or refusal:
        stubs, compiled = scratch / "unsupported.c", scratch / "unsupported.o"
        stubs.write_text(unsupported_calls(missing, refusal, plain_names(missing)))
        run_tool([*cxx_command(), "-xc", "-w", "-fPIC", "-c", stubs, "-o", compiled], stubs)
        added.append(compiled)
    if any(unit.uses_openmp for unit in units):
        added += [f"{toolset.root}/lib/libomp.so", f"-rpath={toolset.root}/lib"]
    return added
