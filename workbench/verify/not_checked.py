"""What the runs behind one verdict leave open."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.verify.compare import Tally
from workbench.verify.coverage import Code
from workbench.verify.observation import Observation
from workbench.verify.report import Coverage, Sampled
from workbench.wording import abridged, counted, excerpt, line_ranges

STAND_IN = "the real libraries (a stand-in ran"

_SIGNALS = re.compile(r"^(?:volatile|__threadfence\w*|atomic(?:CAS|Exch|_ref)|memory_order\w*)$")
"""What threads use to hand data to each other without a barrier."""

_FOLDER_OF_LAMBDA = re.compile(r"(?<=\(lambda at )[^()]*/")


def sampled(*runs: Observation) -> Sampled:
    traces = [run.trace for run in runs]
    return Sampled(sum(t.blocks_sampled for t in traces), sum(t.blocks_run for t in traces))


def not_checked(
    original: Observation, port: Observation, coverage: Coverage, code: Code, args: Sequence[str]
) -> Iterator[str]:
    yield from never_ran(coverage)
    if original.trace.own_kernels is None and port.trace.own_kernels is None:
        yield "which kernels ran"
    yield from _faults(original, port)
    if calls := sorted({one.kernel for one in port.trace.launches} & {*port.trace.library_calls}):
        yield f"{STAND_IN} {abridged(calls)})"
    if port.pinned and code.mentions(_SIGNALS):
        yield "weak memory ordering, which the program's atomics, fences or volatile data may meet"
    if not (original.is_guarded and port.is_guarded):
        yield (
            "files outside the working folder (this machine allows neither mount namespaces nor "
            "Landlock, so the programs could change them)"
        )
    if args:
        yield f"arguments other than {excerpt(shlex.join(args))}"


def data_not_compared(original: Observation, port: Observation, tally: Tally) -> Iterator[str]:
    if original.trace.left is None or port.trace.left is None:
        yield "data that stays on the device (one of the runs does not record it)"
    elif {one.kernel for one in port.trace.launches}.difference(
        port.trace.own_kernels or (), port.trace.library_calls
    ):
        yield "data that the kernels of Thrust and CUB leave on the device"
    if tally.left_in_part:
        yield "all but a sample of the large buffers left on the device"
    if tally.left_out:
        yield "the buffers left on the device beyond those that a run records"


def never_ran(coverage: Coverage) -> Iterator[str]:
    if names := [_FOLDER_OF_LAMBDA.sub("", name) for name in coverage.kernels_not_run]:
        yield f"{counted(len(names), 'kernel')} that never ran: {abridged(names)}"
    by_file = defaultdict(list)
    for line in coverage.lines_not_run:
        by_file[line.path].append(line.line)
    if by_file:
        places = [f"{line_ranges(own)} of {Path(path).name}" for path, own in by_file.items()]
        lines = counted(len(coverage.lines_not_run), "changed line")
        yield f"{lines} of device code that never ran: {abridged(places)}"


def _faults(original: Observation, port: Observation) -> Iterator[str]:
    for name, run in (("the original", original), ("the port", port)):
        if not run.is_checked:
            why = "its saved run has no checks" if run.pinned else "it ran on a real device"
            yield f"faults in {name}, such as races and bad accesses ({why}; use --runner sim)"
    yield from unsampled(sampled(original, port))


def unsampled(share: Sampled) -> Iterator[str]:
    if share.checked < share.blocks:
        rest, percent = share.blocks - share.checked, 100 * share.checked / share.blocks
        yield (
            f"races and uninitialised memory in {rest:,} of {counted(share.blocks, 'block')} (a "
            f"sample of {percent:.3g}% was checked; --sanitize checks all)"
        )
