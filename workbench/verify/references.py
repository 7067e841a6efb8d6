"""Save the original's run, to verify a port against it on another machine.

The file is a ZIP archive. `reference.json` describes the runs, and names the other members, which
hold the output, the written files and the device data. Reading one runs no code from it.
"""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.backends.faults import located
from workbench.backends.trace import ElementType, Field, Launch, Leftover, Readback, Region, Trace
from workbench.errors import WorkbenchError
from workbench.files import write_atomically
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.targets import get_target
from workbench.toolchain.process import ProcessResult
from workbench.verify.coverage import files_of
from workbench.verify.observation import Observation
from workbench.verify.original import Reference

FORMAT = "workbench-reference"
VERSION = 1
_INDEX = "reference.json"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    NotImplementedError,
    RuntimeError,
)


def check_replaceable(path: Path) -> None:
    """Only an earlier reference may be overwritten."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    try:
        with zipfile.ZipFile(path) as archive:
            archive.getinfo(_INDEX)
    except (OSError, *_DAMAGE):
        raise WorkbenchError(
            f"{path} exists and is no saved reference; choose another name"
        ) from None


def save(
    reference: Reference,
    path: Path,
    sources: Sequence[Path],
    settings: Settings,
    args: Sequence[str],
) -> None:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        runs = [_store(run, archive) for run in (reference.observed, reference.repeat) if run]
        index = {
            "format": FORMAT,
            "version": VERSION,
            "arch": reference.arch,
            "runner": reference.runner,
            "ran_on": reference.ran_on,
            "inputs": _inputs(sources, settings, args),
            "runs": runs,
        }
        archive.writestr(_INDEX, json.dumps(index))
    write_atomically(path, buffer.getvalue())


def load(path: Path, sources: Sequence[Path], settings: Settings, args: Sequence[str]) -> Reference:
    """Refuses a reference that was made from other sources, macros or arguments."""
    inputs = _inputs(sources, settings, args)
    try:
        with zipfile.ZipFile(path) as archive:
            index = json.loads(archive.read(_INDEX))
            if (index["format"], index["version"]) != (FORMAT, VERSION):
                version = f"version {index['version']!r}; this workbench reads {VERSION}"
                raise WorkbenchError(f"the reference {path} has {version}")
            for name, value in inputs.items():
                if (saved := index["inputs"][name]) != value:
                    shown = "" if name == "sources" else f" ({' '.join(saved) or 'none'})"
                    raise WorkbenchError(
                        f"the reference {path} was saved with other {name}{shown}; save it again"
                    )
            observed, *repeats = (_restore(run, archive) for run in index["runs"])
            observed = _on_these_files(observed, sources, settings).with_silenced(settings)
            ran_on = f"{index['ran_on']}, as saved in {path.name}"
            arch = get_target(index["arch"]).name
            return Reference(arch, index["runner"], ran_on, observed, *repeats[:1])
    except OSError as error:
        raise WorkbenchError(f"cannot read {path}: {error.strerror or error}") from None
    except _DAMAGE:
        raise WorkbenchError(f"{path} is no saved reference, or is damaged") from None


def _on_these_files(run: Observation, sources: Sequence[Path], settings: Settings) -> Observation:
    """Its faults name the files as they were on the machine that saved it."""
    here = {file.path.name: str(file.path.absolute()) for file in files_of(sources, settings)}

    def locate(fault: Finding) -> Finding:
        return replace(fault, path=here.get(Path(fault.path).name, fault.path))

    faults = tuple(located(fault, locate) for fault in run.trace.faults)
    return replace(run, trace=replace(run.trace, faults=faults))


def _inputs(
    sources: Sequence[Path], settings: Settings, args: Sequence[str]
) -> dict[str, list[str]]:
    """Paths and line ends may change on the way to another machine."""
    files = files_of(sources, settings)
    texts = ("\n".join(file.text.splitlines()).encode(errors="surrogateescape") for file in files)
    digests = sorted({hashlib.sha256(text).hexdigest() for text in texts})
    return {"sources": digests, "macros": sorted(settings.defines), "arguments": list(args)}


def _store(run: Observation, archive: zipfile.ZipFile) -> dict[str, Any]:
    def member(data: bytes) -> str:
        name = f"data/{len(archive.filelist)}"
        archive.writestr(name, data)
        return name

    def stored(one: Readback) -> dict[str, Any]:
        return {
            "origin": one.origin,
            "data": member(one.data.tobytes()),
            "writers": member(one.writers.astype("<u2").tobytes()),
            "regions": list(map(asdict, one.regions)),
            "launches_before": one.launches_before,
            "destination": one.destination,
            "position": one.position,
            "fresh": one.fresh,
        }

    left = run.trace.left and [
        [one.name, one.size, one.is_passed_on, one.is_fetched, list(map(stored, one.parts))]
        for one in run.trace.left
    ]
    return {
        "status": run.process.status,
        "stdout": member(run.process.stdout.encode(errors="surrogateescape")),
        "stderr": member(run.process.stderr.encode(errors="surrogateescape")),
        "seconds": run.process.seconds,
        "files": {name: member(data) for name, data in run.files.items()},
        "removed": None if run.removed is None else sorted(run.removed),
        "pinned": run.pinned,
        "has_data": run.has_data,
        "kernels": run.trace.kernels,
        "launches": [
            [one.kernel, one.grid, one.block, one.completed] for one in run.trace.launches
        ],
        "readbacks": list(map(stored, run.trace.readbacks)),
        "left": left,
        "own_kernels": run.trace.own_kernels,
        "library_calls": run.trace.library_calls,
        "is_checked": run.is_checked,
        "blocks": [run.trace.blocks_sampled, run.trace.blocks_run],
        "has_host_threads": run.trace.has_host_threads,
        "faults": [fault.to_json() for fault in (*run.trace.faults, *run.silenced)],
        "printed": run.trace.printed,
        "read_device_properties": run.trace.read_device_properties,
        "read_clock": run.trace.read_clock,
    }


def _restore(run: dict[str, Any], archive: zipfile.ZipFile) -> Observation:
    """The first references lack the keys that are read with a default."""
    left, own = run.get("left"), run.get("own_kernels")
    sampled, blocks = run.get("blocks", (0, 0))
    stdout, stderr = (
        archive.read(run[name]).decode(errors="surrogateescape") for name in ("stdout", "stderr")
    )
    trace = Trace(
        kernels=tuple(run["kernels"]),
        launches=tuple(
            Launch(name, tuple(g), tuple(b), done) for name, g, b, done in run["launches"]
        ),
        readbacks=tuple(_readback(one, archive) for one in run["readbacks"]),
        faults=tuple(Finding(**fault) for fault in run["faults"]),
        printed=tuple(map(tuple, run["printed"])),
        read_device_properties=run["read_device_properties"],
        read_clock=run["read_clock"],
        left=None if left is None else tuple(_leftover(one, archive) for one in left),
        own_kernels=None if own is None else tuple(own),
        library_calls=tuple(run.get("library_calls", ())),
        blocks_sampled=int(sampled),
        blocks_run=int(blocks),
        has_host_threads=run.get("has_host_threads", False),
    )
    process = ProcessResult(int(run["status"]), stdout, stderr, float(run["seconds"]))
    files = {name: archive.read(member) for name, member in run["files"].items()}
    removed = None if run.get("removed") is None else frozenset(run["removed"])
    return Observation(
        process,
        trace,
        files,
        run["pinned"],
        run["has_data"],
        removed,
        is_checked=run.get("is_checked", False),
    )


def _leftover(stored: list[Any], archive: zipfile.ZipFile) -> Leftover:
    name, size, is_passed_on, is_fetched, parts = stored
    readbacks = tuple(_readback(part, archive) for part in parts)
    return Leftover(name, size, is_passed_on, is_fetched, readbacks)


def _readback(stored: dict[str, Any], archive: zipfile.ZipFile) -> Readback:
    data = np.frombuffer(archive.read(stored["data"]), np.uint8)
    writers = np.frombuffer(archive.read(stored["writers"]), "<u2").reshape(data.shape)
    regions = tuple(map(_region, stored["regions"]))
    place = stored["destination"], stored.get("position", 0), stored.get("fresh", 0)
    return Readback(stored["origin"], data, writers, regions, stored["launches_before"], *place)


def _region(stored: dict[str, Any]) -> Region:
    element = stored["element"]
    fields = tuple(Field(**field) for field in element["fields"])
    return Region(**{**stored, "element": ElementType(element["name"], element["size"], fields)})
