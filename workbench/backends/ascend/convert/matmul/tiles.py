"""Undo the tiling of a kernel, for one shape of block.

No tiling is recognised by its looks. Each read of shared memory is followed to the thread that
wrote it, for all threads. What is left must give each element of the block's patch each term once.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from workbench.backends.ascend.convert import indices
from workbench.backends.ascend.convert.expr import (
    COMPARISONS,
    INDEX,
    ONE,
    TRUE,
    ZERO,
    Expr,
    Refusal,
    apply,
    cast,
    const,
    node,
    rebuild,
    select,
    substitute,
    var,
    walk,
)
from workbench.backends.ascend.convert.indices import BLOCK, BLOCK_SIZE, GRID_SIZE
from workbench.backends.ascend.convert.matmul.form import STEP, SUM, Form, Result, only_sum
from workbench.backends.ascend.convert.matmul.lattice import (
    Index,
    Numbers,
    Points,
    WrongShape,
    joined,
)
from workbench.backends.ascend.convert.ranges import Range
from workbench.backends.ascend.convert.state import Cell, unset

_TILE, _RESULT = var("tile"), var("result")
_NO_TERM = const(0, "f32")
_UNWRITTEN = "a read of shared memory that no thread of the block has written"
_UNEVEN = "threads that do not each compute their own elements in the same way"
_SCATTERED = "indices that do not follow the rows and columns of a matrix product"


@dataclass(frozen=True)
class _Sample:
    """An expression at many points: its shape, with `hole` nodes for the indices in it."""

    shape: Expr
    holes: list[Index]
    size: int

    @staticmethod
    def of_all(samples: Sequence["_Sample"]) -> "_Sample":
        if len({one.shape for one in samples}) != 1:
            raise Refusal(_UNEVEN)
        sizes = [one.size for one in samples]
        holes = [
            joined(list(parts), sizes)
            for parts in zip(*(one.holes for one in samples), strict=True)
        ]
        return _Sample(samples[0].shape, holes, sum(sizes))


def _hole(number: int) -> Expr:
    return node("hole", INDEX, value=number)


def _conjuncts(condition: Expr) -> Iterator[Expr]:
    if condition.op == "and":
        for part in condition.args:
            yield from _conjuncts(part)
    elif condition is not TRUE:
        yield condition


class _Block:
    def __init__(self, width: int, height: int) -> None:
        self.threads = Points.of_block(width, height)
        self._tiles: dict[Expr, list[tuple[_Sample, Numbers]]] = {}

    def sample(self, expr: Expr, points: Points) -> _Sample:
        holes: list[Index] = []
        done: dict[Expr, Expr] = {}

        def hole(index: Expr) -> Expr:
            holes.append(points.index(index))
            return _hole(len(holes) - 1)

        def is_plain(one: Expr) -> bool:
            return (
                indices.is_index(one)
                and one.ops.isdisjoint({"load", "shared", "unset"})
                and SUM not in one.variables
            )

        def visit(one: Expr) -> Expr:
            if is_plain(one) and one.variables:
                return cast(one.type, hole(one))
            if one in done:
                return done[one]
            if one.op == "shared":
                tile, found = self._read(one, points)
                moved = {_hole(n): _hole(len(holes) + n) for n in range(len(tile.holes))}
                holes.extend(
                    {key: values[found] for key, values in part.items()} for part in tile.holes
                )
                done[one] = substitute(tile.shape, moved)
            elif one.op in COMPARISONS and one.variables and all(map(is_plain, one.args)):
                if any(map(indices.may_wrap, one.args)):
                    raise Refusal("a guard on an unsigned difference, which may wrap around")
                done[one] = node(one.op, "bool", hole(indices.minus(*one.args)), ZERO)
            else:
                done[one] = rebuild(one, [visit(arg) for arg in one.args])
            return done[one]

        return _Sample(visit(expr), holes, len(points))

    def _read(self, read: Expr, points: Points) -> tuple[_Sample, Numbers]:
        """What the writes that it meets have stored, and which of them each point reads."""
        chain = read.args[0]
        if chain not in self._tiles:
            self._tiles[chain] = self._written(chain)
        wanted = points.numbers(read.args[1])
        met = [one for one in self._tiles[chain] if np.isin(one[1], wanted).any()]
        if not met:
            raise WrongShape(_UNWRITTEN)
        tile = _Sample.of_all([sample for sample, _ in met])
        addresses = np.concatenate([where for _, where in met])
        order = np.argsort(addresses)
        found = order[np.minimum(np.searchsorted(addresses, wanted, sorter=order), len(order) - 1)]
        if (addresses[found] != wanted).any():
            raise WrongShape(_UNWRITTEN)
        return tile, found

    def _written(self, chain: Expr) -> list[tuple[_Sample, Numbers]]:
        """What each write stores, and where."""
        writes = []
        while chain.op == "write":
            writes.append(chain)
            chain = chain.args[0]
        if not writes:
            raise Refusal(chain.value)
        values: dict[tuple[Expr, frozenset[Expr]], Expr] = {}
        for write in reversed(writes):
            if write.value:
                raise Refusal("an atomic update of shared memory")
            _, runs, address, value = write.args
            points = self.threads.through_loops(address)
            own = frozenset(filter(points.knows, _conjuncts(runs)))
            rest = reduce(
                lambda a, b: apply("and", a, b),
                (one for one in _conjuncts(runs) if one not in own),
                TRUE,
            )
            earlier = values.get((address, own), unset(value.type, _UNWRITTEN))
            values[address, own] = select(rest, value, earlier)
        samples, addresses = [], []
        for (address, conditions), value in values.items():
            points = self.threads.through_loops(address)
            for condition in conditions:
                points = points[points.numbers(condition) != 0]
            samples.append(self.sample(value, points))
            addresses.append(points.numbers(address))
        every = np.concatenate(addresses)
        if not 0 < len(every) == len(np.unique(every)):
            raise WrongShape("an element of shared memory that several threads write, or none")
        return list(zip(samples, addresses, strict=True))

    def terms(
        self, expr: Expr, points: Points, guard: Expr = TRUE
    ) -> Iterator[tuple[_Sample, Numbers]]:
        """Each product in a sum, and the result that it belongs to at each point."""
        if expr.op == "fold" and expr.value == "add":
            loop, bound = expr.args[0], expr.args[0].args[1]
            if bound.op == "min":  # The last tile is cut short.
                bound, limit = sorted(bound.args, key=points.knows, reverse=True)
                guard = apply("and", guard, apply("lt", loop, limit))
            yield from self.terms(expr.args[1], points.repeated(loop, bound), guard)
        elif expr.op == "add" and _is_sum(expr):
            for part in expr.args:
                yield from self.terms(part, points, guard)
        elif expr.op == "select" and _NO_TERM in expr.args[1:]:
            condition, a, b = expr.args
            taken = condition if b is _NO_TERM else apply("not", condition)
            yield from self.terms(a if b is _NO_TERM else b, points, apply("and", guard, taken))
        elif "fold" in _outside_tiles(expr):
            raise Refusal("a sum over a tile that is changed before it is added")
        else:
            yield self.sample(select(guard, expr, _NO_TERM), points), points.values[_RESULT]


def _outside_tiles(expr: Expr) -> set[str]:
    return {one.op for one in walk(expr, stop=lambda one: one.op in ("shared", "load"))}


def _is_sum(expr: Expr) -> bool:
    """Whether each side has products of its own, unlike in `a[i] + b[j]`."""
    return all("mul" in _outside_tiles(part) for part in expr.args)


def untiled(cells: Mapping[Cell, Expr], width: int, height: int) -> Form:
    arrays = list(dict.fromkeys(cell.array for cell in cells))
    if len(arrays) != 1:
        raise Refusal("a tiled product with several results", array=arrays[-1])
    sizes = {BLOCK_SIZE["x"]: width, BLOCK_SIZE["y"]: height, BLOCK_SIZE["z"]: 1}
    fixed = {name: const(size) for name, size in sizes.items()}
    block, done = _Block(width, height), 0
    loops: set[tuple[Expr, ...]] = set()
    stores: list[_Sample] = []
    terms: list[tuple[_Sample, Numbers]] = []
    for cell, value in cells.items():
        both = substitute(node("store", value.type, cell.index, value, cell.before), fixed)
        fold = only_sum(both.args[1])
        points = block.threads.through_loops(both.args[0])
        points = Points({**points.values, _RESULT: np.arange(done, done := done + len(points))})
        stores.append(block.sample(substitute(both, {fold: SUM}), points))
        loop, term = fold.args
        addresses = (one.args[1] for one in walk(term) if one.op == "shared")
        if loop in walk(*addresses, stop=lambda one: one.op == "loop"):
            loops.add((ZERO, ONE, ONE))  # There is only one tile.
            terms += block.terms(fold, points)
        else:
            loops.add(loop.args)
            terms += block.terms(substitute(term, {loop: _TILE}), points)
    first, last, step = loops.pop()
    if loops or step is not ONE or first.variables or last.variables:
        raise Refusal("a sum whose length differs from one element to another")
    store, term_sample = _Sample.of_all(stores), _Sample.of_all([one for one, _ in terms])
    owners = np.concatenate([owner for _, owner in terms])
    row, column, turn = _coordinates(term_sample, owners, done)
    local = [var(name) for name in ("patch row", "patch column", "turn")]
    holes = [
        *_fitted(store, dict(zip(local, (row, column), strict=False))),
        *_fitted(term_sample, dict(zip(local, (row[owners], column[owners], turn), strict=True))),
    ]
    dimensions = []
    for variable, values in zip(local, (row, column), strict=False):
        holes, dimension = _with_blocks(holes, variable, int(values.max()) + 1)
        dimensions.append(dimension)
    depth = const(int(turn.max()) + 1)
    holes = _merged(holes, local[2], _TILE, depth, STEP)
    if any(_TILE in one.variables for one in holes):
        raise Refusal("tiles that do not follow one another along the inner index")

    def filled(sample: _Sample, values: Sequence[Expr]) -> Expr:
        return substitute(sample.shape, {_hole(n): value for n, value in enumerate(values)})

    return Form(
        tuple(dimensions),
        Range(STEP, indices.times(first, depth), indices.times(last, depth)),
        filled(term_sample, holes[len(store.holes) :]),
        (Result(arrays[0], *filled(store, holes).args),),
        {name: (size,) for name, size in sizes.items()},
    )


def _progress(index: Index, groups: Numbers) -> Numbers:
    """How many equal steps each point's index lies past the lowest of its group."""
    for values in index.values():
        lowest = np.full(groups.max() + 1, values.max())
        np.minimum.at(lowest, groups, values)
        if (distances := values - lowest[groups]).any():
            return np.asarray(distances // np.gcd.reduce(distances))
    return 0 * groups


def _each_once(major: Numbers, minor: Numbers) -> bool:
    width = minor.max() + 1
    return bool(len(major) == (major.max() + 1) * width == len(np.unique(major * width + minor)))


def _coordinates(term: _Sample, owners: Numbers, results: int) -> tuple[Numbers, Numbers, Numbers]:
    """Each result's row and column in the patch, and each term's place in its tile."""
    loads = [one.args[0] for one in walk(term.shape) if one.op == "load"]
    if len(loads) != 2 or any(one.op != "hole" for one in loads):
        raise Refusal("a sum of terms that are not the product of two matrices' elements")
    if len(np.unique(owners)) != results or not results:
        raise WrongShape(_UNEVEN)
    factors = [term.holes[one.value] for one in loads]
    turn = _progress(factors[0], owners)
    if not _each_once(owners, turn):
        raise Refusal("a sum that does not take each element of its tile once")
    firsts = np.flatnonzero(turn == 0)
    firsts = firsts[np.argsort(owners[firsts])]
    row, column = (
        _progress({key: values[firsts] for key, values in one.items()}, 0 * firsts)
        for one in factors
    )
    if not _each_once(row, column):
        raise WrongShape("threads that do not compute each element of a patch of the product once")
    return row, column, turn


def _fitted(sample: _Sample, coordinates: Mapping[Expr, Numbers]) -> Iterator[Expr]:
    """Each hole as a sum of multiples of the coordinates, which must hold at every point."""
    distance = sum(coordinates.values())
    origin = np.argmin(distance)
    units = {
        name: np.argmax((distance == 1) & (values == 1))
        for name, values in coordinates.items()
        if values.any()
    }
    for index in sample.holes:
        total = ZERO
        for factors, values in index.items():
            slopes = {name: values[unit] - values[origin] for name, unit in units.items()}
            if (
                values
                != values[origin] + sum(slope * coordinates[name] for name, slope in slopes.items())
            ).any():
                raise Refusal(_SCATTERED)
            own = indices.expression(
                {(): int(values[origin])} | {(name,): int(slope) for name, slope in slopes.items()}
            )
            total = indices.plus(total, indices.times(own, indices.expression({factors: 1})))
        yield total


def _merged(holes: list[Expr], inner: Expr, outer: Expr, size: Expr, whole: Expr) -> list[Expr]:
    """With `whole` for `outer * size + inner`."""
    new = (
        {outer: whole} if size is ONE else {inner: indices.minus(whole, indices.times(outer, size))}
    )
    return [indices.simplified(substitute(one, new)) for one in holes]


def _with_blocks(holes: list[Expr], inner: Expr, size: int) -> tuple[list[Expr], Range]:
    """The patches of all blocks together, along the axis of the grid that continues this side."""
    whole = var(f"global {inner.value}")
    for axis, block in BLOCK.items():
        merged = _merged(holes, inner, block, const(size), whole)
        if any(block in one.variables for one in holes) and not any(
            block in one.variables for one in merged
        ):
            return merged, Range(whole, ZERO, indices.times(GRID_SIZE[axis], const(size)))
    if any(
        block in one.variables and inner in one.variables
        for one in holes
        for block in BLOCK.values()
    ):
        raise WrongShape("blocks whose patches of the product do not lie side by side")
    return holes, Range(inner, ZERO, const(size))
