"""Compare the files that two programs wrote."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from workbench.verify.compare.names import without_vendor
from workbench.verify.compare.output import compare_text
from workbench.verify.compare.tally import DEPENDS_ON, Context, Tally, Variation
from workbench.verify.observation import Observation
from workbench.verify.report import Difference
from workbench.wording import counted

_LEAST_FOUND_BYTES = 4


def compare_files(
    original: Observation,
    port: Observation,
    context: Context,
    variations: Sequence[Variation],
    data: Tally,
) -> Tally:
    tally = _compare_removed(original, port)
    port = _with_chosen_names(original, port, variations)
    for name, ours in original.files.items():
        place, theirs = f"the file {name}", _content(name, port)
        tally.files += 1
        if theirs is None:
            tally.differences.append(Difference("file", place, "written", "not written"))
        elif ours == theirs:
            continue
        elif _is_text(ours) and _is_text(theirs):
            text = partial(_text, name)
            tally.add(compare_text("file", place, text, original, port, context, variations, data))
        else:
            tally.add(_compare_binary(name, original, port, variations, data))
    for name in port.files:
        if _content(name, original) is None:
            tally.excuse("files that only the port writes", name)
    return tally


def _compare_removed(original: Observation, port: Observation) -> Tally:
    tally = Tally()
    if original.removed is None or port.removed is None:
        return tally
    ours, theirs = (
        {without_vendor(name): name for name in run.removed or ()} for run in (original, port)
    )
    tally.files = len(ours)
    for names, others, states in (
        (ours, theirs, ("removed", "not removed")),
        (theirs, ours, ("not removed", "removed")),
    ):
        if alone := sorted(name for key, name in names.items() if key not in others):
            tally.differences.append(
                Difference("file", f"the file {alone[0]}", *states, len(alone))
            )
    return tally


def _with_chosen_names(
    original: Observation, port: Observation, variations: Sequence[Variation]
) -> Observation:
    """`port`, with the original's names for files that each run names anew, as `mkstemp` does."""
    files = dict(port.files)
    renaming = [one for one in variations if one.base.files.keys() != one.varied.files.keys()]
    for name in original.files.keys() - files.keys():
        if any(name not in one.varied.files for one in renaming):
            alike = (own for own in files if own not in original.files and len(own) == len(name))
            if own := min(alike, key=lambda own: files[own] != original.files[name], default=None):
                files[name] = files.pop(own)
    return replace(port, files=files)


def _content(name: str, run: Observation) -> bytes | None:
    """`out_hip.txt` stands for `out_cuda.txt`."""
    alike = (data for own, data in run.files.items() if without_vendor(own) == without_vendor(name))
    return run.files[name] if name in run.files else next(alike, None)


def _text(name: str, run: Observation) -> str:
    return (_content(name, run) or b"").decode(errors="surrogateescape")


def _is_text(data: bytes) -> bool:
    try:
        return "\0" not in data.decode()
    except UnicodeDecodeError:
        return False


def _compare_binary(
    name: str,
    original: Observation,
    port: Observation,
    variations: Sequence[Variation],
    data: Tally,
) -> Tally:
    """A file has no types. Where it holds device data, that has been compared with its own."""
    tally, place = Tally(), f"the file {name}"
    ours, theirs = original.files[name], _content(name, port) or b""
    if len(ours) != len(theirs):
        sizes = counted(len(ours), "byte"), counted(len(theirs), "byte")
        tally.differences.append(Difference("file", f"the size of {place}", *sizes))
        return tally
    wrong = np.frombuffer(ours, np.uint8) != np.frombuffer(theirs, np.uint8)
    if not data.differences:
        for mine, other in zip(original.trace.readbacks, port.trace.readbacks, strict=False):
            start = ours.find(mine.data.tobytes()) if mine.data.size >= _LEAST_FOUND_BYTES else -1
            while start >= 0:
                if theirs.startswith(other.data[: mine.data.size].tobytes(), start):
                    wrong[start : start + mine.data.size] = False
                start = ours.find(mine.data.tobytes(), start + mine.data.size)
    if not wrong.any():
        return tally
    varying = [
        one.cause
        for one in variations
        if one.cause != "device" and _content(name, one.base) != _content(name, one.varied)
    ]
    if varying:
        tally.doubts.append(f"{place} differs, but also varies: {DEPENDS_ON[varying[0]]}")
    elif data.largest_error and not data.differences:
        tally.doubts.append(f"{place} differs, maybe by rounding alone: its types are unknown")
    else:
        first = int(wrong.argmax())
        found = Difference("file", f"{place}, byte {first}", hex(ours[first]), hex(theirs[first]))
        tally.differences.append(replace(found, count=int(wrong.sum())))
    return tally
