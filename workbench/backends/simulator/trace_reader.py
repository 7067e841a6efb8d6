"""Read the events and data that runtime/host/trace.cpp wrote."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any, get_args

from workbench.backends.counts import Arithmetic, Counts, KernelCounts, LineCounts, Shape
from workbench.backends.simulator.later_processes import joined
from workbench.backends.simulator.program import Program
from workbench.backends.trace import Exchange, Launch, Leftover, Readback, Trace
from workbench.findings import Finding
from workbench.toolchain.diagnostics import is_users_file
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.process import run_process

Event = dict[str, Any]

_SYMBOLIZER_SECONDS = 60


def read_trace(folder: Path, program: Program) -> Trace:
    later = [_read(one, program) for one in sorted(folder.glob("later*"))]
    return joined(_read(folder, program), later)


def _read(folder: Path, program: Program) -> Trace:
    by_kind: dict[str, list[Event]] = {}
    launches: list[Launch] = []
    readbacks: list[Readback] = []
    left: list[tuple[Event, list[Readback]]] = []
    data = None
    for event in _events(folder / "events"):
        kind = event["event"]
        if kind in ("launch", "refused"):
            grid, block = _triple(event["grid"]), _triple(event["block"])
            callers = by_kind.get("caller", [{"name": ""}])
            launches.append(Launch(event["kernel"], grid, block, False, caller=callers[-1]["name"]))
        elif kind == "store":
            stores = (*launches[-1].stores, (event["into"], event["place"]))
            launches[-1] = replace(launches[-1], stores=tuple(dict.fromkeys(stores)))
        elif kind == "completed":
            at = -1 - event.get("later", 0)  # It may have waited for those.
            launches[at] = replace(launches[at], completed=True)
        elif kind == "left":
            left.append((event, []))
        elif kind in ("readback", "written", "left_part"):
            # NumPy is slow to import, and a plain run has no need of it.
            from workbench.backends.simulator.readbacks import RecordedData

            data = data or RecordedData(folder / "data")
            readback = data.readback(event, len(launches))
            if kind == "readback":
                readbacks.append(readback)
            elif kind == "left_part":
                left[-1][1].append(readback)
            else:
                launches[-1] = replace(launches[-1], written=(*launches[-1].written, readback))
        else:
            by_kind.setdefault(kind, []).append(event)

    def events(kind: str) -> list[Event]:
        return by_kind.get(kind, [])

    kernels = tuple(name for event in events("kernels") for name in event["names"])
    files = [file for event in events("kernels") for file in event["files"]]
    is_recorded = "recorded" in by_kind
    left.sort(key=lambda one: one[0]["address"])
    faults = [event for event in events("fault") if not event.get("is_suspect")]
    suspects = [event for event in events("fault") if event.get("is_suspect")]
    lines = [row for event in events("coverage") for row in event["lines"]]
    lines_run = frozenset((path, line) for path, line, has_run in lines if has_run)
    return Trace(
        kernels=kernels,
        own_kernels=_own_kernels(kernels, files) if is_recorded else None,
        library_calls=tuple(
            name for name, file in zip(kernels, files, strict=True) if file is None
        ),
        left=tuple(_leftover(*one) for one in left) if is_recorded else None,
        launches=tuple(launches),
        readbacks=tuple(readbacks),
        digests=tuple((event["name"], event["value"]) for event in events("digest")),
        faults=_findings([*faults, *map(_as_fault, events("unsupported"))], program),
        suspects=_findings(suspects, program),
        undecided="undecided" in by_kind,
        lines_run=lines_run,
        lines_not_run=frozenset((path, line) for path, line, _ in lines) - lines_run,
        blocks_run=sum(event["blocks"] for event in events("sample")),
        blocks_sampled=sum(event["sampled"] for event in events("sample")),
        unsupported=tuple(dict.fromkeys(event["what"] for event in events("unsupported"))),
        printed=tuple(tuple(event["threads"]) for event in events("printed")),
        exchanges=tuple(Exchange(*row) for event in events("exchanges") for row in event["rows"]),
        counts=tuple(map(_kernel_counts, sorted(events("counts"), key=itemgetter("order")))),
        read_device_properties="properties" in by_kind,
        rounded_matrices="rounded matrices" in by_kind,
        read_clock="clock" in by_kind,
        has_host_threads="threads" in by_kind,
    )


def refusal_trace(program: Program, what: str) -> Trace:
    return Trace(faults=_findings([_as_fault({"what": what})], program), unsupported=(what,))


def _events(path: Path) -> Iterator[Event]:
    if path.exists():
        with path.open(encoding="utf-8", errors="surrogateescape") as lines:
            # A program that was killed may leave half a line.
            yield from (json.loads(line) for line in lines if line.endswith("\n"))


def _own_kernels(kernels: Sequence[str], files: Sequence[str | None]) -> tuple[str, ...]:
    own = {
        file
        for file in set(filter(None, files))
        if "cuda_compat/" not in file and is_users_file(Path(file))
    }
    return tuple(name for name, file in zip(kernels, files, strict=True) if file in own)


def _leftover(event: Event, parts: list[Readback]) -> Leftover:
    flags = bool(event["is_passed_on"]), bool(event["is_fetched"])
    return Leftover(event["name"], event["size"], *flags, tuple(parts))


def _kernel_counts(event: Event) -> KernelCounts:
    rows = event["lines"]
    operations = map(sum, zip(*(row[3] for row in rows), strict=True))
    shapes = [
        (launches, Shape(blocks, (x, y, z), shared))
        for launches, (blocks, x, y, z, shared) in event["shapes"]
    ]
    shapes.sort(key=lambda pair: -pair[0] * pair[1].blocks * pair[1].threads)
    plain = ("name", "symbol", "path", "line", "launches", "blocks", "blocks_counted")
    return KernelCounts(
        **{key: event[key] for key in (*plain, "footprint_bytes")},
        shapes=tuple(shape for _, shape in shapes),
        is_sampled=bool(event["is_sampled"]),
        lines=tuple(
            LineCounts(path, line, Counts(*counts), variable, stride)
            for path, line, counts, _, variable, stride in rows
        ),
        arithmetic=dict(zip(get_args(Arithmetic), operations, strict=False)),
    )


def _triple(values: list[int]) -> tuple[int, int, int]:
    return values[0], values[1], values[2]


def _as_fault(event: Event) -> Event:
    message = f"the simulator does not support {event['what']}"
    return {**event, "rule": "unsupported", "severity": "error", "message": message}


def _findings(events: list[Event], program: Program) -> tuple[Finding, ...]:
    """The first of each rule at each place. None is dropped: any of them may be silenced."""
    first: dict[str, Event] = {}
    for event in events:
        place = {key: value for key, value in event.items() if key != "message"}
        first.setdefault(json.dumps(place), event)
    distinct = list(first.values())
    distinct.sort(key=lambda event: event["severity"] != "error")
    stacks = (event.get(key, ()) for event in distinct for key in ("stack", "other_stack"))
    addresses = {address for stack in stacks for address in stack}
    lines: dict[int, tuple[str, int, int]] = {}
    for binary in (program.executable, *program.libraries):
        lines |= _host_lines(addresses, binary)

    def innermost(stack: Sequence[int]) -> tuple[str, int, int]:
        places = (lines[address] for address in stack if address in lines)
        return next(places, (str(program.sources[0]), 1, 1))

    def finding(event: Event) -> Finding:
        place = innermost(event.get("stack", ()))
        if event.get("path"):
            place = event["path"], event["line"], event["column"]
        path, line, _ = innermost(event.get("other_stack", ()))
        message = event["message"].replace("{other}", f"{path}:{line}")
        return Finding(*place, event["rule"], event["severity"], message)

    return tuple(dict.fromkeys(map(finding, distinct)))


def _host_lines(addresses: set[int], binary: Path) -> dict[int, tuple[str, int, int]]:
    """The innermost place in the user's files for each address that has one."""
    if not addresses:
        return {}
    symbolizer = find_toolchain().tool("llvm-symbolizer")
    options = ["--output-style=JSON", "--no-debuginfod", f"--obj={binary}"]
    calls = list(map(hex, addresses))
    result = run_process([symbolizer, *options, *calls], timeout=_SYMBOLIZER_SECONDS)
    lines = {}
    for answer in json.loads(result.stdout if result.stdout.startswith("[") else "[]"):
        for frame in reversed(answer.get("Symbol", ())):
            is_ours = (
                "__device_stub__" in frame["FunctionName"] or "cuda_compat/" in frame["FileName"]
            )
            if frame["Line"] and not is_ours and is_users_file(Path(frame["FileName"])):
                place = frame["FileName"], frame["Line"], max(frame["Column"], 1)
                lines[int(answer["Address"], 16)] = place
    return lines
