"""When two runs differ, run the original again to learn which differences are the port's.

Each further run changes one condition: the device that the runtime reports, the speed of the clock,
or the order of threads. What changes with it in the original alone cannot be blamed on the port.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from workbench.backends.trace import FIRST_KERNEL, Readback
from workbench.targets import Target, get_target
from workbench.verify.compare import Context, Tally, Variation, compare, compare_data
from workbench.verify.compare.data import array_name
from workbench.verify.compare.elements import Side, compare_readback, holds_only_other_timings
from workbench.verify.compare.tally import Cause
from workbench.verify.observation import Observation
from workbench.verify.original import PINNED, Prober, Reference

CLOCK_SCALE = 97
_REGROUPED_RTOL = 1e-3
"""Another grid adds the same floats in other groups."""
_FAILURE = re.compile(
    r"\b(?:fail(?:ed|ure|s)?|errors?|wrong|incorrect|mismatch\w*|waiv\w+)\b", re.IGNORECASE
)


class Explainer:
    def __init__(
        self,
        reference: Reference,
        port: Observation,
        target: Target,
        probe: Prober,
        context: Context,
    ) -> None:
        self._reference, self._target, self._probe, self._context = (
            reference,
            target,
            probe,
            context,
        )
        self._port = port
        self._variations: list[Variation] = []
        self._extra = Tally()
        self._blind = ""
        """Why it is unknown which of the original's output depends on the device."""
        self.expected = reference.observed
        """The run of the original that the port is held to."""
        self.conditions = PINNED
        warp_size = get_target(reference.arch).wave_size
        self.on_target = replace(PINNED, reported=target, reported_warp_size=warp_size)
        """The conditions under which the original is told of the port's device."""
        self.notes: list[str] = []
        """What the further runs showed about a mismatch."""

    def compare(self) -> Tally:
        self._tally = self._compare()
        if self._tally.differences:
            for _ in self._learn():
                self._tally = self._compare()
                if not self._tally.differences:
                    break
        self._doubt_output()
        self._tally.add(self._extra)
        return self._tally

    def _doubt_output(self) -> None:
        """Output convicts no port while what it is made from is unknown, unless it says so."""
        tally, reason = self._tally, self._blind
        if tally.unsteady_data and not gives_up(self.expected, self._port):
            reason = "so does device data on which the original disagrees with itself"
        if reason and all(found.kind == "output" for found in tally.differences):
            tally.doubts += (f"{found.place} differs, but {reason}" for found in tally.differences)
            tally.differences.clear()

    def _compare(self) -> Tally:
        return compare(self.expected, self._port, self._context, self._variations)

    def _learn(self) -> Iterator[None]:
        """Yields each time that something new is known."""
        repeat = self._reference.repeat
        if base := self._probe(PINNED):
            if not self.expected.pinned:
                self.expected = self.expected.described_like(base)
                self._port = self._port if self._port.pinned else self._port.described_like(base)
                yield
            # A seed that could not be pinned would seem to follow each of the conditions.
            if self._data_differs() and self._varies_by_itself:
                yield
            if base.trace.read_device_properties:
                base = self._vary_device(base)
                yield
            if base.trace.read_clock and self._vary("clock", base, clock_scale=CLOCK_SCALE):
                yield
            if self._may_show_warp_size(base) and self._vary(
                "warp size", base, reported=self._target, reported_warp_size=self._target.wave_size
            ):
                yield
            if not self._varies_by_itself:
                self._vary("order", base, reverse_order=True)
            yield
        if repeat and not self.expected.pinned:
            self._variations.append(Variation("repeat", self._reference.observed, repeat, False))
            yield

    @cached_property
    def _varies_by_itself(self) -> bool:
        """Whether the device's results change with no change of conditions."""
        base, again = self._probe(PINNED), self._probe.again()
        if not base or not again:
            return False
        steady = self._is_steady(base, again)
        if not steady or compare(base, again, self._context).differences:
            self._variations.append(Variation("repeat", base, again, steady))
        return not steady

    def _may_show_warp_size(self, base: Observation) -> bool:
        wider = self._target.wave_size != get_target(self._reference.arch).wave_size
        return wider and base.trace.read_device_properties and not self._data_differs()

    def _data_differs(self) -> bool:
        return any(difference.kind == "data" for difference in self._tally.differences)

    def _vary(self, cause: Cause, base: Observation, **changes: object) -> bool:
        varied = self._probe(replace(self.conditions, **changes))  # type: ignore[arg-type]
        if not varied or (cause == "warp size" and gives_up(base, varied)):
            return False
        if cause == "clock":
            steady = holds_only_other_timings(base.trace.readbacks, varied.trace.readbacks)
        else:
            steady = self._is_steady(base, varied)
        self._variations.append(Variation(cause, base, varied, steady))
        return True

    def _is_steady(self, base: Observation, varied: Observation) -> bool:
        same_data = not compare_data(base.trace, varied.trace, self._context).differences
        return same_data and base.trace.printed == varied.trace.printed

    def _vary_device(self, base: Observation) -> Observation:
        """The run that the next ones should start from."""
        conditions = self.on_target
        moved = self._probe(conditions)
        told = f"when the runtime reports the properties of {self._target.name}"
        if not moved or gives_up(base, moved):
            if moved and not compare(moved, self._port, self._context).differences:
                self.notes.append(f"cause: the original does the same {told}")
            elif not gives_up(base, self._port):
                self._blind = f"the original fails {told}, so those cannot be told from results"
            return base
        steady = self._is_steady(base, moved)
        if steady or not (self._data_differs() or base.trace.printed != moved.trace.printed):
            self._variations.append(
                Variation("device", base, moved, steady or not base.trace.printed)
            )
            return base
        # Grids or buffers are sized by the device. The port must then do just what the original
        # does on that device, and results of a fixed size must not move.
        self.expected, self.conditions = moved, conditions
        self._variations.append(Variation("device", moved, base, steady=False))
        reason = f"sized by the device, so compared with the original's run {told}"
        for found in compare(base, moved, self._context).differences:
            self._extra.excuse(reason, found.place)
        loose = replace(self._context, rtol=max(self._context.rtol, _REGROUPED_RTOL))
        for ours, theirs in _whole_results(base, moved):
            if compare_readback(Side(ours, ()), Side(theirs, ()), loose).differences:
                self._extra.doubts.append(
                    f"{array_name(ours)} differs, as it does in the original {told}; "
                    "check that both results are right"
                )
        return moved


def cause_of_failure(port: Observation, target: Target, probe: Prober) -> tuple[str, ...]:
    """Whether a port that crashed or has a fault has only met a limit of the original's."""
    if not port.trace.read_device_properties or port.process.limit:
        return ()
    told = replace(PINNED, reported=target, reported_warp_size=probe.target.wave_size)
    probe(told)
    moved = probe.runs.get(told)
    if not moved or moved.process.status != port.process.status:
        return ()
    if {one.rule for one in moved.errors} != {one.rule for one in port.errors}:
        return ()
    return (
        f"cause: the original does the same when the runtime reports the properties of "
        f"{target.name}, such as its {target.multiprocessors} multiprocessors in place of "
        f"{probe.target.multiprocessors}; mend what the program assumes about them",
    )


def gives_up(base: Observation, moved: Observation) -> bool:
    """Whether a program fails, or leaves work undone, in the second run alone."""
    runs = base, moved
    failures = [len(_FAILURE.findall(run.process.stdout + run.process.stderr)) for run in runs]
    return (
        moved.process.status != base.process.status
        or len(moved.errors) > len(base.errors)
        or failures[1] > failures[0]
        or bool(base.completed_launches and not moved.completed_launches)
        or bool(base.trace.readbacks and not moved.trace.readbacks)
        or any(not _is_computed(theirs) for _, theirs in _whole_results(base, moved))
    )


def _whole_results(base: Observation, moved: Observation) -> Iterator[tuple[Readback, Readback]]:
    """The buffers that kernels fill on the reference device, and that keep their size."""
    if len(base.trace.readbacks) == len(moved.trace.readbacks):
        for ours, theirs in zip(base.trace.readbacks, moved.trace.readbacks, strict=True):
            if ours.data.size == theirs.data.size and _is_computed(ours):
                yield ours, theirs


def _is_computed(readback: Readback) -> bool:
    return bool(np.all(readback.writers >= FIRST_KERNEL))
