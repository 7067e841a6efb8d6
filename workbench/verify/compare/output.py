"""Compare what two programs printed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from workbench.verify.compare.leeway import Leeway
from workbench.verify.compare.tally import HOST_THREADS, Context, Tally, Variation
from workbench.verify.compare.text import THREADS_PRINT, TextComparer, lines_of
from workbench.verify.compare.thread_numbers import moving_labels, zeroed
from workbench.verify.observation import Observation
from workbench.wording import excerpt

GetText = Callable[[Observation], str]


def compare_output(
    original: Observation,
    port: Observation,
    context: Context,
    variations: Sequence[Variation],
    data: Tally,
) -> Tally:
    def stream(name: str, text: GetText, any_order: bool = False) -> Tally:
        tally = compare_text(
            "output", name, text, original, port, context, variations, data, any_order
        )
        return replace(tally, output_lines=len(lines_of(text(original))))

    # A real GPU prints in any order, and does not say which lines were its own.
    runs = original, port
    any_order = not all(run.pinned for run in runs) and all(
        run.trace.printed or not run.pinned for run in runs
    )
    threaded = any(run.trace.has_host_threads for run in runs)
    tally = stream("standard output", lambda run: run.process.stdout, any_order or threaded)
    if tally.differences and original.trace.printed and _grids(original) != _grids(port):
        unordered = stream("standard output", _with_threads_sorted)
        if not unordered.differences:
            tally = unordered
            tally.excuse(THREADS_PRINT, "the order of lines in standard output")
    tally.add(stream("standard error", lambda run: run.process.stderr, threaded))
    return tally


def compare_text(
    kind: Literal["output", "file"],
    name: str,
    text: GetText,
    original: Observation,
    port: Observation,
    context: Context,
    variations: Sequence[Variation],
    data: Tally,
    any_order: bool = False,
) -> Tally:
    if text(original) == text(port):
        return Tally()
    expected = lines_of(text(original))
    leeways = [
        Leeway(one, expected, lines_of(text(one.base)), lines_of(text(one.varied)), context)
        for one in variations
    ]
    comparer = TextComparer(kind, name, expected, context, leeways, data, _clock(original, port))
    lines = lines_of(text(port))
    tally = comparer.compare(lines, any_order)
    if not (tally.differences and original.trace.has_host_threads and any_order and data.evidence):
        return tally
    for repeat in (one for one in variations if one.cause == "repeat" and one.steady):
        for label in moving_labels(lines_of(text(repeat.base)), lines_of(text(repeat.varied))):
            blind = replace(comparer, original=zeroed(expected, label))
            if not (retried := blind.compare(zeroed(lines, label), any_order)).differences:
                retried.excuse(HOST_THREADS, f"the number after `{excerpt(label)}` in {name}")
                return retried
    return tally


def _clock(*runs: Observation) -> Literal["no", "virtual", "real"]:
    if not all(run.trace.read_clock for run in runs if run.pinned):
        return "no"
    return "virtual" if all(run.pinned for run in runs) else "real"


def _grids(run: Observation) -> list[object]:
    return [(launch.grid, launch.block) for launch in run.trace.launches]


def _with_threads_sorted(run: Observation) -> str:
    """Standard output, with what each launch's threads printed in an order of its own."""
    done, rest = [], run.process.stdout
    for threads in run.trace.printed:
        before, found, after = rest.partition("".join(threads))
        if found:
            done += [before, *sorted(threads)]
            rest = after
    return "".join(done) + rest
