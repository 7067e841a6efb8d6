"""Join the traces of a program's processes, so that a comparison sees what all of them did."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from workbench.backends.trace import FIRST_KERNEL, Readback, Trace


def joined(first: Trace, later: Sequence[Trace]) -> Trace:
    """One after the other. Their output has no fixed order, like that of a program's threads."""
    for other in later:
        if other.launches or other.readbacks or other.faults:
            first = replace(_join(first, _after(first, other)), has_host_threads=True)
    return first


def _join(first: Trace, second: Trace) -> Trace:
    values: dict[str, Any] = {}
    for name in (field.name for field in fields(Trace)):
        a, b = getattr(first, name), getattr(second, name)
        is_set = isinstance(a, bool | frozenset)
        values[name] = a if b is None else b if a is None else a | b if is_set else a + b
    values["lines_not_run"] -= values["lines_run"]
    for name in ("faults", "suspects", "unsupported", "own_kernels", "library_calls"):
        values[name] = values[name] and tuple(dict.fromkeys(values[name]))
    return Trace(**values)


def _after(first: Trace, second: Trace) -> Trace:
    """`second`, with its kernels and launches numbered after those of `first`."""

    def moved(one: Readback) -> Readback:
        writers = one.writers.copy()
        writers[writers >= FIRST_KERNEL] += len(first.kernels)
        before = one.launches_before + len(first.launches)
        return replace(one, writers=writers, launches_before=before)

    left = second.left and tuple(
        replace(one, parts=tuple(map(moved, one.parts))) for one in second.left
    )
    return replace(second, readbacks=tuple(map(moved, second.readbacks)), left=left)
