"""Run a simulated program in a child process."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from workbench.backends.outcome import Conditions, Outcome
from workbench.backends.simulator.native import prepare
from workbench.backends.simulator.program import Program
from workbench.backends.simulator.trace_reader import read_trace, refusal_trace
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.cache import cache_dir
from workbench.toolchain.launcher import launch, run_folder
from workbench.toolchain.parallel import core_count
from workbench.toolchain.process import OnOutput, ProcessResult

_MOST_DEVICE_MEMORY = 16 << 30
_FRESH_BYTES = 0x7A3D7B59
"""Large as an integer, a float and a half, but finite, so that `fmax` does not pass over it."""


def run(
    program: Program,
    args: Sequence[str],
    settings: Settings,
    *,
    conditions: Conditions | None = None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: int = subprocess.DEVNULL,
    on_output: OnOutput | None = None,
) -> Outcome:
    if program.refusal:
        return Outcome(ProcessResult(1, "", "", 0.0), refusal_trace(program, program.refusal))
    with run_folder(settings) as folder:
        conditions = conditions or Conditions()
        as_built = replace(settings, sanitize=program.sanitize)
        text = describe_run(program.target, conditions, as_built, record=program.record)
        (folder / "conditions").write_text(f"{text}counts={int(program.counts)}\n")
        # Kernels that the program compiles as it runs go in the cache.
        kept = filter(Path.exists, (folder, cache_dir() / "entries"))
        process = launch(
            conditions.command(program.executable, args, *kept),
            settings,
            cwd=cwd,
            env={**(env or {}), "WORKBENCH_SIMULATION": str(folder)},
            stdin=stdin,
            on_output=on_output,
            news=folder / "progress",
        )
        return Outcome(process, read_trace(folder, program))


def describe_run(
    target: Target, conditions: Conditions, settings: Settings, *, record: bool = True
) -> str:
    """The text that runtime/host/config.cpp reads."""
    sanitize = settings.sanitize
    reported = conditions.reported or target
    if conditions.reported_warp_size:
        reported = replace(reported, wave_size=conditions.reported_warp_size)
    machine_memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    values: dict[str, int | str] = {
        **_describe_device("device", target),
        **_describe_device("reported", reported),
        "memory_bytes": min(_MOST_DEVICE_MEMORY, machine_memory // 2 >> 28 << 28),
        "threads": core_count(),
        "devices": settings.devices,
        "record": int(record or sanitize),
        "keep_results": int(record and not conditions.only_checks),
        "checks": int(record or sanitize),
        "checks_all": int(sanitize or conditions.checks_all),
        "can_repeat": int(record),
        "counts_idle_lanes": int(sanitize),
        "fresh_bytes": 0 if conditions.fresh_zeros else _FRESH_BYTES,
        "holds_work": int(conditions.holds_work),
        "pinned": int(conditions.pinned),
        "original_numbers": int(conditions.original_numbers),
        "python": sys.executable,
        "python_path": str(Path(__file__).parents[3]),
        "optimiser": str(prepare().optimiser),
        "cache": str(cache_dir() / "entries"),
        "clock_scale": int(conditions.clock_scale),
        "waves_keep_pace": int("shared-race" in settings.disable),
        "reverse_order": int(conditions.reverse_order),
        "watch_launches": int(conditions.watch_launches),
        "watch_lanes": 0 if conditions.watch_lanes is None else conditions.watch_lanes + 1,
    }
    return "".join(f"{key}={value}\n" for key, value in values.items())


def _describe_device(prefix: str, target: Target) -> dict[str, int | str]:
    values: dict[str, int | str] = {
        "arch": target.name,
        "product": target.product,
        "is_nvidia": int(target.vendor == "nvidia"),
        "wave_size": target.wave_size,
        "shared_bytes": target.shared_bytes,
        "default_shared_bytes": target.default_shared_bytes,
        "multiprocessors": target.multiprocessors,
        "major": target.version[0],
        "minor": target.version[1],
        "threads_per_multiprocessor": target.threads_per_multiprocessor,
        "has_textures": int(target.has_textures),
    }
    return {f"{prefix}.{key}": value for key, value in values.items()}
