"""Run a program that was built against the CPU model, and read what the model saw."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.backends.outcome import Conditions
from workbench.backends.trace import ElementType, Field, Launch, Readback, Region, Trace
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.toolchain.launcher import launch, run_folder
from workbench.toolchain.process import OnOutput, ProcessResult

_BYTE = ElementType("unsigned char", 1, (Field("", 0, "uint", 1),))


@dataclass(frozen=True)
class Layout:
    """How one launch shared out its work and the Unified Buffer."""

    kernel: str
    blocks: int
    buffers: tuple[tuple[str, int, int, int], ...]
    """Of the first block: position, address, size, and the source line that made each."""
    writes: tuple[tuple[int, int, int], ...]
    """The block, and the range of bytes that it wrote within an allocation."""


@dataclass(frozen=True)
class ModelRun:
    process: ProcessResult
    trace: Trace
    layouts: tuple[Layout, ...]


def run_program(
    program: Path,
    args: Sequence[str],
    settings: Settings,
    *,
    record: bool = False,
    conditions: Conditions | None = None,
    cwd: Path | None = None,
    stdin: int = subprocess.DEVNULL,
    env: Mapping[str, str] | None = None,
    on_output: OnOutput | None = None,
) -> ModelRun:
    """With `record`, the trace holds the data that the program copies back."""
    with run_folder(settings) as folder:
        events, data = folder / "events", folder / "readbacks"
        events.touch()
        data.touch()
        variables = {**(env or {}), "ASCEND_MODEL_EVENTS": str(events)}
        if record:
            variables["ASCEND_MODEL_READBACKS"] = str(data)
        process = launch(
            (conditions or Conditions()).command(program, args, folder),
            settings,
            cwd=cwd,
            env=variables,
            stdin=stdin,
            on_output=on_output,
        )
        # A program that was stopped may have left half a line.
        lines = events.read_text(errors="surrogateescape").split("\n")[:-1]
        return _read(process, [json.loads(line) for line in lines], data.read_bytes())


def _read(process: ProcessResult, events: list[dict[str, Any]], data: bytes) -> ModelRun:
    launches: list[Launch] = []
    layouts, readbacks, faults, offset = [], [], [], 0
    for event in events:
        kind = event.pop("event")
        if kind == "launch":
            launches.append(Launch(event["kernel"], (event["blocks"], 1, 1), (1, 1, 1), False))
        elif kind == "done":
            last = launches[-1] = replace(launches[-1], completed=True)
            buffers, writes = (tuple(map(tuple, event[key])) for key in ("buffers", "writes"))
            layouts.append(Layout(last.kernel, last.grid[0], buffers, writes))
        elif kind == "readback":
            size = event["bytes"]
            values = np.frombuffer(data, np.uint8, size, offset)
            writers = np.frombuffer(data, np.uint16, size, offset + size)
            whole = Region(0, size, 0, "device memory", _BYTE)
            readbacks.append(Readback("copy", values, writers, (whole,), len(launches)))
            offset += 3 * size
        else:
            faults.append(Finding(severity="error", **event))
    kernels = tuple(dict.fromkeys(one.kernel for one in launches))
    trace = Trace(kernels, tuple(launches), tuple(readbacks), faults=tuple(faults))
    return ModelRun(process, trace, tuple(layouts))
