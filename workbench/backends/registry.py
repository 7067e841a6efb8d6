"""Choose where a program runs, and run it as it is."""

import contextlib
import subprocess
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from workbench.backends import simulator
from workbench.backends.gpu import Gpu, NoDevice, usable_device
from workbench.backends.outcome import Conditions, Outcome
from workbench.backends.porting import RealCompiler
from workbench.backends.protocol import Backend, ChooseBackend, Executable
from workbench.errors import WorkbenchError
from workbench.files import read_source
from workbench.findings import has_errors
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.process import OnOutput
from workbench.wording import listed

_SIGNAL_STATUS = 128


class Simulator(RealCompiler):
    runner = "sim"
    ran_on = "the simulator"
    not_checked: tuple[str, ...] = (
        "the machine code (the simulator runs the compiler's IR)",
        "weak memory ordering",
        "speed",
        "other inputs",
    )
    steerable = True

    def build(
        self, sources: Sequence[Path], target: Target, settings: Settings, *, record: bool
    ) -> Executable:
        return partial(simulator.run, simulator.build(sources, target, settings, record=record))


def default_backend(target: Target, settings: Settings) -> Backend:
    """A matching GPU where there is one, and otherwise the simulator."""
    if target.language not in ("cuda", "hip"):
        raise WorkbenchError(f"neither the simulator nor a GPU runs programs for {target.name}")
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


def run(
    sources: Sequence[Path],
    target: Target,
    settings: Settings,
    args: Sequence[str] = (),
    *,
    cwd: Path | None = None,
    stdin: int = subprocess.DEVNULL,
    on_output: OnOutput | None = None,
    choose_backend: ChooseBackend = default_backend,
) -> Outcome:
    """Build and run a program, unconverted. Raises `CompileError` or `Unsupported`."""
    check_readable(sources)
    executable = choose_backend(target, settings).build(sources, target, settings, record=False)
    return executable(
        args, settings, conditions=Conditions(), cwd=cwd, stdin=stdin, on_output=on_output
    )


def check_readable(sources: Sequence[Path]) -> None:
    if not sources:
        raise WorkbenchError("no source file was given")
    for source in sources:
        read_source(source)


def problems(outcome: Outcome) -> list[str]:
    """What we have to say about a run, beside the program's own output."""
    messages = [str(fault) for fault in outcome.trace.faults]
    if outcome.trace.unsupported:
        messages.append(f"unsupported: the program needs {listed(outcome.trace.unsupported)}")
    elif outcome.process.abnormal_end:
        messages.append(f"the program {outcome.process.abnormal_end}")
    return messages


def exit_status(outcome: Outcome, settings: Settings) -> int:
    """The program's own, as a shell gives it, but not 0 after a limit or a checker's report."""
    process = outcome.process
    if process.limit or outcome.trace.unsupported:
        return 1
    if process.status < 0:
        return _SIGNAL_STATUS - process.status
    return process.status or int(settings.sanitize and has_errors(outcome.trace.faults))
