"""Read what `native/recorder.cpp` wrote during a run on a GPU."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from workbench.backends.trace import FIRST_KERNEL, Launch, Readback, Trace
from workbench.findings import Finding

_HEADER = struct.Struct("<cxxxiQQ")
"""An event's kind, the runtime's status, a host address, and the size of what follows."""
_SHAPE = struct.Struct("<6I")
_KERNEL = "on the GPU"
_DEVICE_FAULTS = range(700, 720)
# CUDA and HIP agree on these numbers.
_SET_UP_ERRORS = {
    3: "the runtime could not start; check the driver",
    34: "only a stub of the driver's library was found; install the driver",
    35: "the driver is older than the runtime needs; update the driver",
    100: "the runtime sees no device; check the driver and the *_VISIBLE_DEVICES variables",
    209: "the program holds no code for the device that it got; check --arch",
    222: "the driver is older than the compiler; update the driver",
    803: "the driver's library and its kernel module disagree; restart the machine",
    804: "the driver's compatibility package does not support this GPU; update the driver",
}


class DriverError(Exception):
    """The machine is at fault, not the program."""


def read_recording(path: Path, source: Path) -> Trace:
    launches: list[Launch] = []
    readbacks: list[Readback] = []
    faults: dict[int, Finding] = {}
    finished = 0
    for kind, status, address, payload in _events(path):
        if status in _SET_UP_ERRORS:
            raise DriverError(f"{_SET_UP_ERRORS[status]} (error {status})")
        if kind == b"E" and status in _DEVICE_FAULTS:
            message = f"a kernel failed on the GPU: {payload.decode(errors='replace')}"
            faults.setdefault(status, Finding(str(source), 1, 1, "device-fault", "error", message))
        elif kind == b"F":
            message = f"a launch failed on the GPU: {payload.decode(errors='replace')}"
            faults.setdefault(
                status, Finding(str(source), 1, 1, "failed-launch", "warning", message)
            )
        elif kind == b"L":
            shape = _SHAPE.unpack(payload)
            launches.append(Launch(_KERNEL, shape[:3], shape[3:], completed=False))
        elif kind in b"SC":
            finished = len(launches)
        if kind == b"C" and payload:
            data = np.frombuffer(payload, np.uint8)
            writers = np.broadcast_to(np.uint16(FIRST_KERNEL), data.shape)
            readbacks.append(
                Readback("copy", data, writers, (), len(launches), destination=address)
            )
    launches[:finished] = (replace(launch, completed=True) for launch in launches[:finished])
    return Trace((), tuple(launches), tuple(readbacks), faults=tuple(faults.values()))


def _events(path: Path) -> Iterator[tuple[bytes, int, int, bytes]]:
    """A program that was killed leaves its last event unfinished."""
    if not path.exists():
        return
    with path.open("rb") as file:
        while len(header := file.read(_HEADER.size)) == _HEADER.size:
            kind, status, address, size = _HEADER.unpack(header)
            if len(payload := file.read(size)) == size:
                yield kind, status, address, payload
