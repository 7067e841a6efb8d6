"""The steps from compiler passes to code objects, and to programs and libraries."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from workbench.build.ninja import Step, shell
from workbench.build.units import Unit
from workbench.errors import WorkbenchError
from workbench.files import write_if_different
from workbench.project.linkage import FileSymbols, device_groups
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain import fatbin
from workbench.toolchain.cache import digest
from workbench.toolchain.commands import cxx_command
from workbench.toolchain.linking import library_flags, link_command
from workbench.toolchain.locate import find_toolchain


@dataclass
class Planner:
    """Gathers the steps for several outputs. Those that they share are there once."""

    folder: Path
    settings: Settings
    symbols: Mapping[Path, FileSymbols]
    lto: bool
    steps: dict[Path, Step] = field(default_factory=dict)

    def plan(self, output: Path, units: Sequence[Unit]) -> None:
        new = output.with_name(f".{output.name}.new")
        if output.suffix == ".bc":
            inputs = self._bitcode(units)
            command = [_tool("llvm-link"), self._listing(inputs), "-o", str(new)]
        elif output.suffix == ".a":
            inputs = self._archive_members(units)
            command = [_tool("llvm-ar"), "qcsD", str(new), self._listing(inputs)]
        else:
            inputs = self._objects(units)
            flags = ["-shared"] if output.suffix == ".so" else []
            flags += ["-flto=thin"] if self.lto else []
            flags += library_flags(self.settings.targets[0], self.settings)
            command = [*link_command(), self._listing(inputs), *flags, "-o", str(new)]
            inputs += self._users_libraries()
        line = shell(["rm", "-f", new], command, ["mv", new, output])
        self._add(Step(output, inputs, line, output.name, "link"))

    def _add(self, step: Step) -> Path:
        self.steps[step.output] = step
        return step.output

    def _listing(self, paths: Sequence[Path]) -> str:
        """A command line has a limit that a large project's objects pass."""
        name = f"objects/{digest(paths)}.list"
        write_if_different(self.folder / name, "\n".join(map(str, paths)).encode())
        return f"@{name}"

    def _users_libraries(self) -> list[Path]:
        return [
            path
            for folder in self.settings.library_dirs
            for name in self.settings.libraries
            for path in Path(folder).absolute().glob(f"lib{name}.*")
        ]

    def _objects(self, units: Sequence[Unit]) -> list[Path]:
        by_source = {unit.source: unit for unit in units if not unit.is_plain}
        together = self.lto or fatbin.RELOCATABLE in self.settings.flags
        groups = [list(by_source)] if together else device_groups(list(by_source), self.symbols)
        grouped = {source for group in groups for source in group}
        groups += [[source] for source in by_source if source not in grouped]
        embedded = (self._embed([by_source[source] for source in group]) for group in groups)
        return [*(unit.host_object for unit in units), *filter(None, embedded)]

    def _archive_members(self, units: Sequence[Unit]) -> list[Path]:
        """With -fgpu-rdc, the program that uses the archive does the device link."""
        if fatbin.RELOCATABLE not in self.settings.flags:
            return self._objects(units)
        return [unit.host_object if unit.is_plain else self._relocatable(unit) for unit in units]

    def _relocatable(self, unit: Unit) -> Path:
        code = {target: self._generate(unit, target) for target in self.settings.targets}
        output = unit.path("relocatable.o")
        line = shell(fatbin.bundle_command(code, output, unit.host_object))
        return self._add(
            Step(output, [unit.host_object, *code.values()], line, unit.name, "bundle")
        )

    def _bitcode(self, units: Sequence[Unit]) -> list[Path]:
        if len(self.settings.targets) > 1:
            raise WorkbenchError("a bitcode file is for one target; give one --arch")
        return [self._generate(u, self.settings.targets[0]) for u in units if not u.is_plain]

    def _generate(self, unit: Unit, target: Target) -> Path:
        """Machine code, or optimised bitcode if the device link is to do that."""
        levels = [flag for flag in unit.settings.flags if re.fullmatch("-O.", flag)]
        kind = ["-emit-llvm"] if unit.is_relocatable else ["-mllvm", "-amdgpu-internalize-symbols"]
        output = unit.path(f"{target.name}.{'optimised.bc' if unit.is_relocatable else 'code.o'}")
        command = [
            *cxx_command(),
            *("--target=amdgcn-amd-amdhsa", f"-mcpu={target.name}", "-nogpulib", "-O2", *levels),
            *(*kind, "-c", str(unit.bitcode(target)), "-o", str(output)),
        ]
        action = f"{target.name} code generation"
        return self._add(Step(output, [unit.bitcode(target)], shell(command), unit.name, action))

    def _embed(self, units: Sequence[Unit]) -> Path | None:
        """The object that holds the device code of these files, if their host code asks for any."""
        wanted = (name for unit in units for name in self.symbols[unit.source].host.undefined)
        ids = sorted(
            found[1] for name in wanted if (found := re.fullmatch(r"__hip_fatbin(_\w+)", name))
        )
        if not ids:
            return None
        stem = units[0].path(f"{digest([unit.name for unit in units])[:8]}.device")
        commands, inputs, code = [], [], {}
        for target in self.settings.targets:
            generated = [self._generate(unit, target) for unit in units]
            code[target] = Path(f"{stem}.{target.name}.hsaco")
            commands.append(fatbin.device_link_command(target, generated, code[target]))
            inputs += generated
        bundle, assembly, output = (Path(f"{stem}.{suffix}") for suffix in ("hipfb", "s", "o"))
        names = (f"__hip_{kind}{id}" for id in ids for kind in ("fatbin", "gpubin_handle"))
        text = fatbin.embedding_assembly(bundle, names)
        write_if_different(self.folder / assembly, os.fsencode(text))
        commands += [fatbin.bundle_command(code, bundle), fatbin.assemble_command(assembly, output)]
        subject = units[0].name + (f" and {len(units) - 1} more" if len(units) > 1 else "")
        return self._add(
            Step(output, [*inputs, assembly], shell(*commands), subject, "device link")
        )


def _tool(name: str) -> str:
    return str(find_toolchain().tool(name))
