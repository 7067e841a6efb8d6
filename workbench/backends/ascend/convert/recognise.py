"""Find the plan of a kernel, for the block sizes that it is launched with."""

import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from workbench.analysis.nodes import Node
from workbench.backends.ascend.convert.expr import Refusal
from workbench.backends.ascend.convert.indices import BLOCK_SIZE, THREAD
from workbench.backends.ascend.convert.interpret import Interpreter
from workbench.backends.ascend.convert.loops import NeedsBlockSize
from workbench.backends.ascend.convert.matmul.match import plan_product, resembles_product
from workbench.backends.ascend.convert.plan import Plan, Planner
from workbench.backends.ascend.convert.state import State
from workbench.source.tokens import Span

_USUAL_BLOCK_SIZES = (256, 128, 64, 32, 512, 1024)
_RECURSION_LIMIT = 50_000
_limit_lock = threading.RLock()


@dataclass(frozen=True)
class Recognised:
    plan: Plan
    places: dict[str, Span | None]
    """For each array, the access to show in a finding about it."""
    doubles: tuple[Span, ...]
    half_sum: Span | None = None
    """Where a product is summed in half, which the cube unit does in float."""


def recognise(
    kernel: Node, block_sizes: Sequence[int], block_shapes: Sequence[tuple[int, int]]
) -> Recognised:
    """The sizes in x, and the shapes in x and y, are empty if they are not known.

    Raises `Refusal`.
    """
    with deep_recursion():
        interpreter = Interpreter(follows_tiles=True)
        state = interpreter.state
        try:
            plan = plan_product(interpreter.run(kernel), state, block_shapes)
        except Refusal as refusal:
            if not resembles_product(state) or not (state.sum_place or state.shared_accesses):
                return _vector_kernel(kernel, block_sizes)
            refusal.place = refusal.place or state.writes.get(refusal.array or "", state.sum_place)
            if not state.shared_accesses or not _uses_y(state):
                with suppress(Refusal):
                    return _vector_kernel(kernel, block_sizes)
            raise
        places = {cell.array: place for cell, place in state.reads} | state.writes
        half_sum = state.sum_place if state.sums_in_half else None
        return Recognised(plan, places, tuple(interpreter.evaluator.doubles), half_sum)


def _uses_y(state: State) -> bool:
    return any(THREAD["y"] in cell.index.variables for cell, _ in state.reads)


def _vector_kernel(kernel: Node, block_sizes: Sequence[int]) -> Recognised:
    try:
        return _attempt(kernel, None, fixed=False)
    except Refusal as refusal:
        if len(block_sizes) != 1:
            if not isinstance(refusal, NeedsBlockSize):
                raise
            return _for_each_size(kernel, block_sizes or _USUAL_BLOCK_SIZES)
    return _attempt(kernel, block_sizes[0], fixed=True)


@contextmanager
def deep_recursion() -> Iterator[None]:
    """An unrolled loop makes an expression as deep as it has steps."""
    with _limit_lock:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


def _for_each_size(kernel: Node, sizes: Sequence[int]) -> Recognised:
    """The plan that holds for the most sizes. The launcher rejects the others."""
    found: dict[int, Recognised] = {}
    for size in sizes:
        with suppress(Refusal):
            found[size] = _attempt(kernel, size, fixed=False)
    if not found:
        return _attempt(kernel, sizes[0], fixed=True)
    work = {size: (one.plan.rows, one.plan.passes) for size, one in found.items()}
    usual = Counter(work.values()).most_common(1)[0][0]
    proven = tuple(sorted(size for size in found if work[size] == usual))
    result = found[proven[0]]
    requirements = {**result.plan.requirements, BLOCK_SIZE["x"]: proven}
    return replace(result, plan=replace(result.plan, requirements=requirements))


def _attempt(kernel: Node, size: int | None, *, fixed: bool) -> Recognised:
    try:
        return _run(Interpreter(size, fixed=fixed, unroll=False), kernel)
    except NeedsBlockSize:
        raise
    except Refusal as refusal:
        try:  # A short loop may give each thread several elements.
            return _run(Interpreter(size, fixed=fixed, unroll=True), kernel)
        except Refusal:
            raise refusal from None


def _run(interpreter: Interpreter, kernel: Node) -> Recognised:
    cells = interpreter.run(kernel)
    state, evaluator = interpreter.state, interpreter.evaluator
    stored = {cell.index for cell in cells}
    reads = sorted(state.reads, key=lambda read: read[0].index not in stored)
    places = {cell.array: place for cell, place in reads} | state.writes
    planner = Planner(interpreter.block_size, evaluator.fixed)
    try:
        plan = planner.plan(cells)
    except Refusal as refusal:
        refusal.place = refusal.place or places.get(refusal.array or "")
        raise
    if interpreter.block_size:
        plan = replace(
            plan, requirements={BLOCK_SIZE["x"]: (interpreter.block_size,), **plan.requirements}
        )
    return Recognised(plan, places, tuple(evaluator.doubles))
