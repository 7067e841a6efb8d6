"""The compiler passes over one source file."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from workbench.build.ninja import Step, shell
from workbench.project.layout import GPU_SUFFIXES, Project
from workbench.project.linkage import NM_FLAGS, FileSymbols, Symbols
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.cache import digest
from workbench.toolchain.commands import include_flags
from workbench.toolchain.fatbin import RELOCATABLE
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.passes import Side, is_plain_cxx, pass_command
from workbench.toolchain.precompiled import precompiled_header_flags

# What means something else, or nothing, to a plain C++ compiler.
_NEEDS_HIP = re.compile(
    r"\b__(?:global|device|constant|managed|shared)__|<<<|hipLaunchKernelGGL|__HIP(?:CC)?__|__CUDA"
)
_DEVICE_LIBRARY = re.compile(r"thrust/|hipcub/|rocprim/|.*_kernel\.h$")
# HIP's compiler includes these unasked, and they bring overloads such as `abs(float)`.
_IMPLICIT_HEADERS = ("-include", "math.h", "-include", "stdlib.h", "-include", "algorithm")


@dataclass(frozen=True)
class Unit:
    source: Path
    name: str
    text: str
    settings: Settings
    identity: str
    """Covers what Ninja does not see: the toolchain, which file each include finds, and changes
    that left a file with an older time."""
    is_plain: bool
    precompiled: bool = True

    @property
    def is_relocatable(self) -> bool:
        return RELOCATABLE in self.settings.flags

    def relocatable(self) -> "Unit":
        if self.is_plain or self.is_relocatable:
            return self
        return replace(
            self, settings=replace(self.settings, flags=(*self.settings.flags, RELOCATABLE))
        )

    def path(self, suffix: str) -> Path:
        stem = re.sub(r"[^\w.-]", "_", self.source.name, flags=re.ASCII)[:80]
        return Path(f"objects/{stem}-{digest(self.name)[:8]}.{suffix}")

    @property
    def host_object(self) -> Path:
        return self.path("o")

    def bitcode(self, target: Target) -> Path:
        return self.path(f"{target.name}.bc")

    def symbols(self, folder: Path) -> FileSymbols:
        def read(paths: list[Path]) -> Symbols:
            return Symbols.parse("".join((folder / f"{path}.names").read_text() for path in paths))

        bitcode = [] if self.is_plain else list(map(self.bitcode, self.settings.targets))
        return FileSymbols(read([self.host_object]), read(bitcode))

    def steps(self, *, lto: bool) -> list[Callable[[], Step]]:
        """Making a step may first precompile a header, so callers make them side by side."""
        targets = self.settings.targets
        side: Side = "plain" if self.is_plain else "host"
        host = partial(self._pass, targets[0], side, ["-flto=thin"] * lto, self.host_object)
        # The front end alone. Code is generated later, and only if this result has changed.
        front = ["--no-gpu-bundle-output", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]
        devices = (partial(self._pass, t, "device", front, self.bitcode(t)) for t in targets)
        return [host] if self.is_plain else [*devices, host]

    def database_entry(self, folder: Path) -> dict[str, object]:
        """One ordinary command for the file, as editors and analysers expect."""
        first, *others = self.settings.targets
        command = self._command(first, "plain" if self.is_plain else "host")
        arguments = [word for word in command if word != "--offload-host-only"]
        arguments += [f"--offload-arch={target.name}" for target in others if not self.is_plain]
        arguments += [*include_flags(self.settings), "-c", str(self.source)]
        return {"directory": str(folder), "file": str(self.source), "arguments": arguments}

    def _command(self, target: Target, side: Side) -> list[str]:
        command = pass_command(self.source, target, side, self.settings)
        was_gpu = side == "plain" and self.source.suffix in GPU_SUFFIXES
        return [*command, "-xc++", *_IMPLICIT_HEADERS] if was_gpu else command

    def _pass(self, target: Target, side: Side, flags: list[str], output: Path) -> Step:
        command = self._command(target, side)
        extra = [*include_flags(self.settings), *flags, "-fno-color-diagnostics"]
        if side != "plain":
            extra.append(f"-cuid={digest(self.source)}")
            if self.precompiled:
                extra += precompiled_header_flags(command, target, self.text, self.settings)
        # The driver's -MMD would miss what only a device pass includes.
        for flag in ("-dependency-file", f"{output}.d", "-MT", str(output)):
            extra += ["-Xclang", flag]
        list_names = shlex.join([str(find_toolchain().tool("llvm-nm")), "--quiet", *NM_FLAGS])
        line = (
            f"new={output}.$$ && {shell([*command, *extra, '-c', self.source])} -o $new"
            f" && {list_names} $new > {output}.names"
            f" && if cmp -s $new {output}; then rm $new; else mv $new {output}; fi"
            f" # {self.identity}"
        )
        action = {"plain": "C++ compile", "host": "host pass"}.get(
            side, f"{target.name} device pass"
        )
        return Step(output, [self.source], line, self.name, action, self.source)


def has_no_device_code(project: Project, source: Path) -> bool:
    reach = project.reach(source)
    if any(map(_DEVICE_LIBRARY.match, reach.others)):
        return False
    if source.suffix not in GPU_SUFFIXES:
        return is_plain_cxx(source)
    return not any(_NEEDS_HIP.search(project.code(path)) for path in (source, *reach.headers))
