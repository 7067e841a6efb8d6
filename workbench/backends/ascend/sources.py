"""The platform of Ascend chips: how its sources are converted, checked and compiled.

Every run loads the registry, so what only this platform needs is imported where it is used.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.backends.ascend import vendor
from workbench.backends.ascend.backend import Model, Npu
from workbench.backends.protocol import Backend, Port, Unsupported
from workbench.errors import WorkbenchError
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.targets import ASCEND_ARCH, Language, Target
from workbench.toolchain.diagnostics import CompileError

if TYPE_CHECKING:
    from workbench.convert import Conversion


class AscendC:
    name = "Ascend C"
    suffixes: Mapping[Language, str] = {"ascendc": ".asc"}
    default_arch: str | None = ASCEND_ARCH
    converts_projects = False

    def backend(self, target: Target, settings: Settings) -> Backend:
        """An NPU runs a program only on request."""
        if settings.runner != "gpu":
            return Model(target)
        if settings.sanitize:
            raise WorkbenchError("the checks run on the CPU model; drop --sanitize or --runner gpu")
        vendor.require_bisheng(target)
        return Npu(target)

    def convert(self, path: Path, settings: Settings) -> Conversion:
        from workbench.backends.ascend.convert.conversion import convert

        return convert(path, settings.targets[0], settings)

    def write(self, conversion: Conversion, output: Path, *, overwrite: bool) -> None:
        """An `output` with no suffix is a folder, for the port and its CMake project."""
        from workbench.backends.ascend.convert.conversion import PROJECT_FILE
        from workbench.convert import write_conversion

        if not output.suffix and not output.exists():
            output /= conversion.main.name
        project = (output if output.is_dir() else output.parent) / PROJECT_FILE
        if project.exists():  # It may be the user's own, and ours builds every .asc file anyway.
            kept = {k: v for k, v in conversion.support_headers.items() if k != PROJECT_FILE}
            conversion = replace(conversion, support_headers=kept)
        write_conversion(conversion, output, overwrite=overwrite)

    def check(self, path: Path, settings: Settings) -> tuple[Finding, ...]:
        from workbench.backends.ascend.model.build import compile_object

        if path.suffix.lower() not in self.suffixes.values():
            return self.convert(path, settings).findings
        try:
            compile_object(path, settings.targets[0], settings)
        except (CompileError, Unsupported) as error:
            return error.findings
        return ()

    def port(self, sources: Sequence[Path], settings: Settings) -> Port:
        vendor.require_bisheng(settings.targets[0])
        try:
            return Npu(settings.targets[0]).port(sources, settings)
        except Unsupported as error:
            raise CompileError(error.findings) from None

    def compile_program(
        self, sources: Sequence[Path], settings: Settings, output: Path, *, object_only: bool
    ) -> Sequence[Finding]:
        target = settings.targets[0]
        return vendor.compile_program(sources, target, settings, output, object_only=object_only)
