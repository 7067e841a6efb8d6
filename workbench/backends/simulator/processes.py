"""Run a command, and read the trace of each simulated process that it starts."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.backends.outcome import Conditions
from workbench.backends.simulator.execute import describe_run
from workbench.backends.simulator.program import Program
from workbench.backends.simulator.tools.units import source_of
from workbench.backends.simulator.trace_reader import read_trace
from workbench.backends.trace import Trace
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.cache import cache_dir
from workbench.toolchain.launcher import launch, run_folder
from workbench.toolchain.patience import DEFAULT_SECONDS
from workbench.toolchain.process import Limit, ProcessResult

_LIMITS: dict[str, Limit] = {"time": "time", "output": "output"}
_KILLED = -9


@dataclass(frozen=True)
class Process:
    command: tuple[str, ...]
    binaries: tuple[Path, ...]
    """Its program, and the libraries with device code that it loaded."""
    sources: tuple[Path, ...]
    """Those that its device code came from."""
    result: ProcessResult | None
    """None for an interpreter, whose output and status are not its libraries' to know."""
    trace: Trace


def run_command(
    command: Sequence[str],
    target: Target,
    settings: Settings,
    conditions: Conditions,
    *,
    cwd: Path,
    env: Mapping[str, str],
    kept: Sequence[Path] = (),
    programs: int,
    process_seconds: float | None,
) -> tuple[ProcessResult, list[Process]]:
    """The whole has the time of so many `programs`. The processes come in order of their starts."""
    with run_folder(settings) as folder:
        text = describe_run(target, conditions, settings)
        limit = f"time_limit_milliseconds={round((process_seconds or DEFAULT_SECONDS) * 1000)}\n"
        limit += f"progress_renews_limit={int(not process_seconds)}\n"
        (folder / "conditions").write_text(text + limit)
        # A test may compile, and so fill the cache.
        kept = *kept, folder, cache_dir() / "entries", cache_dir() / "roots"
        whole = launch(
            conditions.command(Path("env"), command, *kept),
            settings,
            cwd=cwd,
            env={**env, "WORKBENCH_SIMULATION": str(folder)},
            news=folder / "progress",
            programs=programs,
        )
        return whole, read_processes(folder, target, settings, whole)


def read_processes(
    folder: Path, target: Target, settings: Settings, whole: ProcessResult
) -> list[Process]:
    started = sorted(folder.glob("process-*/program"))
    return [_read(path.parent, target, settings, whole) for path in started]


def _read(folder: Path, target: Target, settings: Settings, whole: ProcessResult) -> Process:
    lines = _text(folder / "events").split("\n")[:-1]
    loaded = [json.loads(line) for line in lines if line.startswith('{"event":"binary"')]
    binaries = dict.fromkeys([(folder / "program").readlink(), *(Path(b["path"]) for b in loaded)])
    sources = tuple(dict.fromkeys(source_of(unit) for one in loaded for unit in one["units"]))
    first, *libraries = binaries
    program = Program(
        first, target, sources or (first,), True, settings.sanitize, (), libraries=tuple(libraries)
    )
    command = tuple(_text(folder / "command").split("\0")[:-1])
    result = _result(folder, whole) if (folder / "stdout").exists() else None
    return Process(command, tuple(binaries), sources, result, read_trace(folder, program))


def _result(folder: Path, whole: ProcessResult) -> ProcessResult:
    output = _text(folder / "stdout"), _text(folder / "stderr")
    if not (end := _text(folder / "end").split()):
        return ProcessResult(_KILLED, *output, whole.seconds, whole.limit)
    return ProcessResult(int(end[0]), *output, int(end[1]) / 1000, _LIMITS.get(end[2]))


def _text(path: Path) -> str:
    return os.fsdecode(path.read_bytes()) if path.exists() else ""
