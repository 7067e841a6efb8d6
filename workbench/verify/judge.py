"""From two runs to a verdict."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from workbench.findings import Finding
from workbench.verify.compare import Tally
from workbench.verify.observation import Observation
from workbench.verify.report import Compared, Ruling, TargetVerdict
from workbench.wording import abridged, excerpt, line_ranges, listed

_MOST_DOUBTS = 6
_LINE = re.compile(r"(.*), line (\d+)")
_ASSERTION = re.compile(r"Assertion .* failed")
_VIRTUAL_CLOCK = "timings (both programs read a virtual clock, which says nothing of a GPU's speed)"


def rule_on_original(original: Observation) -> Ruling | None:
    """The verdict, if the original leaves nothing to compare a port with."""
    if original.trace.unsupported:
        return Ruling("unsupported", f"the original needs {listed(original.trace.unsupported)}")
    if original.process.abnormal_end and not original.errors:
        return Ruling("inconclusive", f"the original {original.process.abnormal_end}")
    return None


def rule_on_port(original: Observation, port: Observation, new: Sequence[Finding]) -> Ruling | None:
    """The verdict, if a run went wrong. `new` are the errors that only the port has."""
    if port.trace.unsupported:
        return Ruling("unsupported", f"the port needs {listed(port.trace.unsupported)}")
    if new and not original.process.abnormal_end:
        return Ruling("run-error", f"the port failed: {new[0].message}")
    if errors := original.errors or port.errors:
        who = "both programs have" if port.errors else "the original has"
        return Ruling("inconclusive", f"{who} a fault: {_short(errors[0])}")
    if port.process.abnormal_end:
        said = "".join(f": {excerpt(one)}" for one in _ASSERTION.findall(port.process.stderr)[-1:])
        return Ruling("run-error", f"the port {port.process.abnormal_end}{said}")
    return None


def rule_on_comparison(original: Observation, port: Observation, tally: Tally) -> Ruling:
    statuses = original.process.status, port.process.status
    data_differs = any(difference.kind == "data" for difference in tally.differences)
    if all(statuses) and not data_differs:
        said = original.process.stderr.strip() or original.process.stdout.strip()
        last = f": {excerpt(said.splitlines()[-1])}" if said else ""
        reason = f"both programs failed, with exit status {statuses[0]}{last}"
        return Ruling("inconclusive", reason, shows_nothing=statuses[0] == statuses[1])
    if tally.differences:
        return Ruling(
            "mismatch", f"the port differs from the original at {tally.differences[0].place}"
        )
    if tally.doubts:
        return Ruling("inconclusive", tally.doubts[0])
    if untested := _never_completed(port):
        reason = f"every launch of {listed(untested)} failed in both programs"
        return Ruling("inconclusive", reason, shows_nothing=not port.completed_launches)
    if not port.completed_launches or (original.pinned and not original.completed_launches):
        who = "the port" if original.completed_launches else "the original"
        reason = f"{who} completed no kernel, so no device code was tested"
        return Ruling("inconclusive", reason, shows_nothing=not original.completed_launches)
    if not _has_evidence(original, port, tally):
        reason = "the kernels left no result that could be compared"
        return Ruling("inconclusive", reason, shows_nothing=True)
    return Ruling("match", "the port gives the original's results")


def doubted(ruling: Ruling, errors: Sequence[Finding]) -> Ruling:
    """No port matches while its conversion says that it will not build or will misbehave."""
    if ruling.verdict != "match" or not errors:
        return ruling
    reason = f"this run's results agree, but the conversion has an error: {_short(errors[0])}"
    return Ruling("inconclusive", reason)


def _short(finding: Finding) -> str:
    return f"{finding.rule} at {Path(finding.path).name}:{finding.line}"


def _never_completed(run: Observation) -> list[str]:
    completed = {launch.kernel for launch in run.trace.launches if launch.completed}
    return (
        sorted({launch.kernel for launch in run.trace.launches} - completed) if run.pinned else []
    )


def _has_evidence(original: Observation, port: Observation, tally: Tally) -> bool:
    if tally.evidence or original.trace.printed or port.trace.printed:
        return True
    # Where device data cannot be seen, the output stands for it.
    unseen = not (original.has_data and port.has_data)
    return unseen and bool(tally.output_lines or tally.files)


def with_tally(verdict: TargetVerdict, port: Observation, tally: Tally) -> TargetVerdict:
    compared = Compared(
        port.completed_launches,
        tally.buffers,
        tally.elements,
        tally.bytes,
        tally.output_lines,
        tally.files,
        tally.largest_error,
        tally.left_buffers,
    )
    set_aside = [f"{_places(places)} ({reason})" for reason, places in tally.set_aside.items()]
    if port.trace.read_clock and port.pinned and "timings" not in tally.set_aside:
        set_aside.append(_VIRTUAL_CLOCK)
    set_aside += [doubt for doubt in tally.doubts[:_MOST_DOUBTS] if doubt != verdict.reason]
    return replace(
        verdict, compared=compared, differences=tuple(tally.differences), set_aside=tuple(set_aside)
    )


def _places(places: Iterable[str]) -> str:
    """Such as `out and lines 1-3, 7 of standard output`."""
    lines: dict[str, list[int]] = {}
    for place in places:
        found = _LINE.fullmatch(place)
        lines.setdefault(found[1] if found else place, []).extend([int(found[2])] if found else [])
    names = [f"{line_ranges(own)} of {name}" if own else name for name, own in lines.items()]
    return abridged(names)
