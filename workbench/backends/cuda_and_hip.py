"""The platform of NVIDIA's and AMD's GPUs. Its programs run on the simulator or on a real GPU."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.backends import simulator
from workbench.backends.gpu import Gpu, NoDevice, usable_device
from workbench.backends.porting import RealCompiler
from workbench.backends.protocol import Backend, Executable, Port
from workbench.errors import WorkbenchError
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.targets import Language, Target
from workbench.toolchain.compile import compile_program

if TYPE_CHECKING:
    from workbench.convert import Conversion


class Simulator(RealCompiler):
    runner = "sim"
    ran_on = "the simulator"
    notice = ""
    not_checked: tuple[str, ...] = ("the machine code (the simulator runs the compiler's IR)",)
    steerable = True

    def build(
        self, sources: Sequence[Path], target: Target, settings: Settings, *, record: bool
    ) -> Executable:
        return partial(simulator.run, simulator.build(sources, target, settings, record=record))


class CudaAndHip:
    """A plain run does not need the converter, so it is imported where it is used."""

    name = "HIP"
    suffixes: Mapping[Language, str] = {"cuda": ".cu", "hip": ".hip"}
    default_arch: str | None = None
    converts_projects = True

    def backend(self, target: Target, settings: Settings) -> Backend:
        """A matching GPU where there is one, and otherwise the simulator."""
        if settings.runner == "gpu":
            if settings.sanitize:
                raise WorkbenchError(
                    "the checkers run on the simulator; drop --sanitize or --runner gpu"
                )
            return Gpu(target, usable_device(target, settings))
        if settings.runner == "auto" and not settings.sanitize:
            with contextlib.suppress(NoDevice):
                return Gpu(target, usable_device(target, settings))
        return Simulator(target)

    def convert(self, path: Path, settings: Settings) -> Conversion:
        from workbench.convert import convert

        return convert(path, settings)

    def write(self, conversion: Conversion, output: Path, *, overwrite: bool) -> None:
        from workbench.convert import write_conversion

        write_conversion(conversion, output, overwrite=overwrite)

    def check(self, path: Path, settings: Settings) -> tuple[Finding, ...]:
        return self.convert(path, settings).findings

    def port(self, sources: Sequence[Path], settings: Settings) -> Port:
        return RealCompiler(settings.targets[0]).port(sources, settings)

    def compile_program(
        self, sources: Sequence[Path], settings: Settings, output: Path, *, object_only: bool
    ) -> Sequence[Finding]:
        return compile_program(sources, settings.targets, settings, output, object_only=object_only)
