"""Port, build and run for an Ascend target: on the CPU model, or with the vendor's tools.

Every run passes through here, so what only this target needs is imported where it is used.
"""

import subprocess
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from workbench.backends.ascend import vendor
from workbench.backends.outcome import Conditions, Outcome
from workbench.backends.porting import port_of
from workbench.backends.protocol import Executable, Port, Unsupported
from workbench.backends.trace import Trace
from workbench.findings import has_errors
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.diagnostics import CompileError
from workbench.toolchain.launcher import launch
from workbench.toolchain.process import OnOutput

MODEL_NOTICE = "CPU model; not built by the vendor's compiler"


class _Converting:
    steerable = False

    def __init__(self, target: Target) -> None:
        self.target = target

    def port(self, sources: Sequence[Path], settings: Settings) -> Port:
        from workbench.backends.ascend.convert.conversion import convert
        from workbench.convert import facts

        conversions = [convert(source, self.target, settings) for source in sources]
        findings = [found for conversion in conversions for found in conversion.findings]
        if unparsed := [found for found in findings if found.rule == "compile"]:
            raise CompileError(unparsed)
        if has_errors(findings):
            first = next(found for found in findings if found.severity == "error")
            raise Unsupported(first.message.partition(". ")[0], findings)
        kept = tuple(name for name in settings.libraries if name not in facts.table("ascend_links"))
        return port_of(conversions, replace(settings, libraries=kept))


class Model(_Converting):
    runner = "sim"
    ran_on = "the CPU model"
    notice = MODEL_NOTICE
    not_checked: tuple[str, ...] = (
        "the vendor's compiler",
        "the last bits of the device's math routines",
    )

    def compile(self, sources: Sequence[Path], target: Target, settings: Settings) -> bool:
        return False

    def build(
        self, sources: Sequence[Path], target: Target, settings: Settings, *, record: bool
    ) -> Executable:
        from workbench.backends.ascend.model.build import build_program

        return partial(_run_on_model, build_program(sources, target, settings), record)


class Npu(_Converting):
    runner = "gpu"
    ran_on = "an Ascend NPU"
    notice = ""
    not_checked: tuple[str, ...] = ("device memory that the program does not show",)

    def compile(self, sources: Sequence[Path], target: Target, settings: Settings) -> bool:
        vendor.build(sources, target, settings)
        return True

    def build(
        self, sources: Sequence[Path], target: Target, settings: Settings, *, record: bool
    ) -> Executable:
        return partial(_run_on_npu, vendor.build(sources, target, settings) / "output")


def _run_on_model(
    program: Path,
    record: bool,
    args: Sequence[str],
    settings: Settings,
    *,
    conditions: Conditions,
    cwd: Path | None = None,
    stdin: int = subprocess.DEVNULL,
    on_output: OnOutput | None = None,
) -> Outcome:
    from workbench.backends.ascend.model.run import run_program

    env = {"ASCEND_MODEL_PINNED": "1"} if conditions.pinned else {}
    run = run_program(
        program,
        args,
        settings,
        record=record,
        conditions=conditions,
        cwd=cwd,
        stdin=stdin,
        env=env,
        on_output=on_output,
    )
    return Outcome(run.process, run.trace)


def _run_on_npu(
    program: Path,
    args: Sequence[str],
    settings: Settings,
    *,
    conditions: Conditions,
    cwd: Path | None = None,
    stdin: int = subprocess.DEVNULL,
    on_output: OnOutput | None = None,
) -> Outcome:
    command = conditions.command(program, args)
    process = launch(command, settings, cwd=cwd, stdin=stdin, on_output=on_output)
    return Outcome(process, Trace())
