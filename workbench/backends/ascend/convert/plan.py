"""Arrange what a kernel stores as passes over ranges of elements, which tiles are cut from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from workbench.backends.ascend.convert import indices, ranges
from workbench.backends.ascend.convert.expr import (
    ONE,
    ZERO,
    Expr,
    Refusal,
    apply,
    const,
    node,
    rebuild,
    select,
    substitute,
    transform,
    var,
    walk,
)
from workbench.backends.ascend.convert.indices import (
    BLOCK,
    BLOCK_SIZE,
    GRID_SIZE,
    THREAD,
    WARP_SIZE,
)
from workbench.backends.ascend.convert.lanes import COOPERATIVE, LANE, WARP, Block
from workbench.backends.ascend.convert.loops import NeedsBlockSize
from workbench.backends.ascend.convert.product import Product
from workbench.backends.ascend.convert.ranges import ELEMENT, Range
from workbench.backends.ascend.convert.state import Cell

ROW = var("row")
SINGLE = Range(ELEMENT, ZERO, ONE)


@dataclass(frozen=True)
class Store:
    array: str
    index: Expr
    value: Expr
    atomic: str | None = None


@dataclass(frozen=True)
class Pass:
    elements: Range
    stores: tuple[Store, ...]
    is_total: bool = False
    """Each core reduces its share of the elements, and adds the result atomically."""


@dataclass(frozen=True)
class Plan:
    rows: Range | None
    """The cores share out the rows. With none, they share out the elements of each pass."""
    passes: tuple[Pass, ...]
    requirements: Mapping[Expr, tuple[int, ...]] = field(default_factory=dict)
    """The values that launch sizes must have."""
    product: Product | None = None
    """The cube unit computes it first. The cores then share out its rows and its columns."""

    @property
    def expressions(self) -> list[Expr]:
        found = [self.rows.begin, self.rows.end] if self.rows else []
        for one in self.passes:
            found += one.elements.begin, one.elements.end
            found += (part for store in one.stores for part in (store.index, store.value))
        return found

    def mapped(self, change: Callable[[Expr], Expr], rename: Callable[[str], str] = str) -> "Plan":
        """The plan with every expression, and the name of every array that it writes, changed."""

        def changed(one: Range) -> Range:
            return Range(one.variable, change(one.begin), change(one.end))

        def stores(one: Pass) -> tuple[Store, ...]:
            return tuple(
                Store(rename(s.array), change(s.index), change(s.value), s.atomic)
                for s in one.stores
            )

        passes = tuple(
            Pass(changed(one.elements), stores(one), one.is_total) for one in self.passes
        )
        product = self.product and self.product.mapped(change, rename)
        return Plan(self.rows and changed(self.rows), passes, self.requirements, product)

    @property
    def arrays(self) -> dict[str, str]:
        """The element type of each array that is used."""
        factors = (self.product.left, self.product.right) if self.product else ()
        uses = [(one.array, one.type) for one in factors]
        uses += [(one.value, one.type) for one in walk(*self.expressions) if one.op == "load"]
        uses += [(store.array, store.value.type) for one in self.passes for store in one.stores]
        types = dict(uses)
        for array, type_ in uses:
            if types[array] != type_:
                raise Refusal(f"accesses of {array} as two different types", array=array)
        return types


@dataclass(frozen=True)
class _Placed:
    rows: Range | None
    elements: Range
    store: Store
    is_total: bool = False


class Planner:
    def __init__(self, block_size: int | None, fixed: Mapping[Expr, Expr]) -> None:
        self._block = Block(block_size) if block_size else None
        self._fixed = fixed
        self._requirements: dict[Expr, tuple[int, ...]] = {}

    def plan(self, cells: Mapping[Cell, Expr]) -> Plan:
        placed: list[_Placed] = []
        for cell, value in cells.items():
            try:
                placed += self._place(cell, value)
            except Refusal as refusal:
                refusal.array = refusal.array or cell.array
                raise
        if not placed:
            raise Refusal("a kernel that writes no global memory")
        if len({one.rows for one in placed}) > 1:
            raise Refusal(
                "results that are shared out in different ways", array=placed[-1].store.array
            )
        grouped: dict[tuple[bool, Range], list[Store]] = {}
        for one in sorted(placed, key=lambda one: not one.is_total):
            grouped.setdefault((one.is_total, one.elements), []).append(one.store)
        passes = tuple(
            Pass(part, tuple(stores), total) for (total, part), stores in grouped.items()
        )
        plan = Plan(placed[0].rows, passes, self._requirements)
        check_updates(plan)
        return plan

    def _size(self, size: Expr) -> Expr:
        return self._fixed.get(size, size)

    def _place(self, cell: Cell, value: Expr) -> list[_Placed]:
        index = cell.index
        is_cooperative = not value.ops.isdisjoint(COOPERATIVE)
        if is_cooperative:
            if not self._block:
                raise NeedsBlockSize
            self._requirements |= {BLOCK_SIZE["y"]: (1,), BLOCK_SIZE["z"]: (1,)}
            index, value = self._block.stored(cell, value)
        for one in walk(index, value):
            if one.op == "unset":
                raise Refusal(one.value)
        if cell.atomic:
            return self._atomic(replace(cell, index=index), cell.atomic, value, is_cooperative)
        return self._spread(replace(cell, index=index), self._reductions(value))

    def _atomic(self, cell: Cell, op: str, value: Expr, is_cooperative: bool) -> list[_Placed]:
        index, thread = cell.index, THREAD["x"]
        used = index.variables | value.variables
        for axis in "yz":  # Threads that differ only in an index that is not used would add twice.
            sizes = {THREAD[axis]: BLOCK_SIZE[axis], BLOCK[axis]: GRID_SIZE[axis]}
            self._requirements |= {size: (1,) for one, size in sizes.items() if one not in used}
        if not is_cooperative and thread not in index.variables:
            value = node("across", value.type, thread, value, value=op)
        elif not is_cooperative and (by_row := self._by_division(cell, op, value)):
            return by_row
        total = None if BLOCK["x"] in index.variables else self._over_grid(op, value)
        if total and not total.variables and not index.variables and _can_share_out(total):
            return [_Placed(None, SINGLE, Store(cell.array, index, total, op), is_total=True)]
        if not total and BLOCK["x"] not in used:
            self._requirements[GRID_SIZE["x"]] = (1,)
        value = total or self._reductions(value)
        if value.op == "reduce":  # A row that has no elements may not exist.
            value = select(apply("lt", *value.args[1:3]), value, cell.before)
        return self._spread(cell, value)

    def _threads(self, variable: Expr) -> Range:
        ends = {THREAD[axis]: self._size(BLOCK_SIZE[axis]) for axis in indices.AXES}
        ends |= {BLOCK[axis]: GRID_SIZE[axis] for axis in indices.AXES}
        ends |= {LANE: const(WARP_SIZE), WARP: apply("div", ends[THREAD["x"]], const(WARP_SIZE))}
        return Range(variable, ZERO, ends[variable])

    def _merged(self, expr: Expr, inner: Expr, axis: str) -> tuple[Expr, Range] | None:
        """`expr` with one variable for the threads or warps of all blocks, if it needs no more."""
        size, merged = self._threads(inner).end, var(f"global {axis}")
        result = indices.merge_variables(expr, inner, BLOCK[axis], size, merged)
        if {inner, BLOCK[axis]} & result.variables:
            return None
        return result, Range(merged, ZERO, indices.times(GRID_SIZE[axis], size))

    def _reductions(self, value: Expr) -> Expr:
        """Replace `across` and `fold` nodes by `reduce` nodes."""
        done: dict[Expr, Expr] = {}

        def visit(one: Expr) -> Expr:
            if one.ops.isdisjoint({"across", "fold"}):
                return one
            if one not in done:
                if one.op == "across":
                    done[one] = visit(
                        ranges.over_threads(one.value, self._threads(one.args[0]), one.args[1])
                    )
                elif one.op == "fold":
                    done[one] = visit(ranges.plain_fold(one))
                else:
                    done[one] = rebuild(one, map(visit, one.args))
            return done[one]

        return visit(value)

    def _over_grid(self, op: str, value: Expr) -> Expr | None:
        """What each block combines, for all blocks together, if they cover one range."""
        if value.op == op and op != "add" and not value.args[1].variables:
            total = self._over_grid(op, value.args[0])
            return total and apply(op, total, value.args[1])
        if value.op != "across" or value.value != op:
            return None
        merged = self._merged(value.args[1], THREAD["x"], "x")
        return merged and self._reductions(ranges.over_threads(op, merged[1], merged[0]))

    def _by_division(self, cell: Cell, op: str, value: Expr) -> list[_Placed]:
        """The rows that `atomicAdd(&sums[i / columns], x[i])` implies."""
        both, dimensions = self.dimensions(node("store", value.type, cell.index, value))
        index = indices.simplified(both.args[0])
        if len(dimensions) != 1 or index.op != "div" or index.args[0] is not dimensions[0].variable:
            return []
        parts, (position, width) = (
            ranges.pieces(dimensions[0], both.args[1], cell.before),
            index.args,
        )
        if len(parts) != 1 or parts[0][0].begin is not ZERO or width.variables:
            return []
        end, start, column = parts[0][0].end, indices.times(ROW, width), var("column")
        term = tidy(substitute(parts[0][1], {position: indices.plus(start, column)}))
        total = ranges.reduction(
            op, Range(column, ZERO, width).before(indices.minus(end, start)), term
        )
        rows = Range(ROW, ZERO, apply("div", indices.plus(end, indices.minus(width, ONE)), width))
        return [_Placed(rows, SINGLE, Store(cell.array, ROW, total, op))]

    def _spread(self, cell: Cell, value: Expr) -> list[_Placed]:
        both, dimensions = self.dimensions(
            node("store", value.type, cell.index, value, cell.before)
        )
        if not cell.atomic:
            both, dimensions = self._pin_others(both, dimensions, cell)
        index, value, nothing = both.args
        inner = [one for one in dimensions if _is_contiguous(index, value, one.variable)][-1:]
        outer = [one for one in dimensions if one not in inner]
        has_rows = "reduce" in value.ops or len(dimensions) > 1 or not dimensions
        if len(outer) > 1 or (outer and not has_rows):
            raise Refusal(
                f"stores to {cell.array} that do not lie side by side (a scatter, or a stride)"
            )
        names = {
            one.variable: name for part, name in ((inner, ELEMENT), (outer, ROW)) for one in part
        }
        index, value, nothing = (substitute(one, names) for one in both.args)
        elements = _renamed(inner[0], names) if inner else SINGLE
        rows = (
            _renamed(outer[0], names)
            if outer
            else Range(ROW, ZERO, ONE)
            if "reduce" in value.ops
            else None
        )
        if rows and (rows.begin.variables or rows.end.variables):
            raise Refusal(
                f"stores to {cell.array} that do not lie side by side (a scatter, or a stride)"
            )
        if rows and len(kept := ranges.pieces(rows, value, nothing, frozenset({ELEMENT}))) == 1:
            rows, value = kept[0]
        return [
            _Placed(
                rows, part, Store(cell.array, indices.simplified(index), tidy(one), cell.atomic)
            )
            for part, one in ranges.pieces(elements, value, nothing)
        ]

    def dimensions(self, both: Expr) -> tuple[Expr, list[Range]]:
        """One variable, with a plain range, for each way in which the threads and loops spread."""
        found: list[Range] = []
        for axis in indices.AXES[::-1]:
            inner = WARP if axis == "x" and WARP in both.variables else THREAD[axis]
            if inner in both.variables and (merged := self._merged(both, inner, axis)):
                both = merged[0]
                found.append(merged[1])
            else:
                found += (
                    self._threads(one) for one in (BLOCK[axis], inner) if one in both.variables
                )
        while loops := [one for one in both.variables if one.op == "loop"]:
            loop = min(loops, key=lambda one: (one.value, one.number))
            position, (begin, bound, step) = var(f"position {loop.value}"), loop.args
            both = substitute(both, {loop: position})
            for threads in found:
                start = ranges.absorbed(loop, threads)
                if (
                    start is not None
                    and step is ranges.width(threads)
                    and threads.variable not in both.variables
                ):
                    found.remove(threads)
                    begin = start
                    break
            else:
                if step is not ONE:
                    raise Refusal(
                        "a loop whose step is neither 1 nor the number of threads that share it"
                    )
            found.append(Range(position, begin, bound))
        return both, found

    def _pin_others(
        self, both: Expr, dimensions: list[Range], cell: Cell
    ) -> tuple[Expr, list[Range]]:
        """Of the threads that share an index, only one may store."""
        needed = both.args[0].variables.union(
            *(d.begin.variables | d.end.variables for d in dimensions)
        )
        for one in (one for one in dimensions if one.variable not in needed):
            _, value, nothing = both.args
            kept = ranges.pieces(one, value, nothing, both.variables - {one.variable})
            is_single = (
                len(kept) == 1
                and kept[0][0].begin is ZERO
                and ONE in (kept[0][0].end, *kept[0][0].end.args)
            )
            grids = {BLOCK[axis]: GRID_SIZE[axis] for axis in indices.AXES}
            if not is_single and one.variable in grids:
                self._requirements[grids[one.variable]] = (1,)
            elif not is_single:
                raise Refusal(f"several threads that write the same element of {cell.array}")
            both = substitute(both, {one.variable: ZERO})
        return both, [one for one in dimensions if one.variable in needed]


def _can_share_out(total: Expr) -> bool:
    parts = [one.args for one in walk(total) if one.op == "reduce"]
    return not any("reduce" in args[3].ops or args[4] is not ZERO for args in parts)


def _is_contiguous(index: Expr, value: Expr, variable: Expr) -> bool:
    found = indices.linear(indices.simplified(index), variable)
    has_own_reduction = any(one.op == "reduce" and variable in one.variables for one in walk(value))
    return bool(found and found[0] == 1) and not has_own_reduction


def _renamed(one: Range, names: Mapping[Expr, Expr]) -> Range:
    return Range(*(substitute(part, names) for part in (one.variable, one.begin, one.end)))


def tidy(value: Expr) -> Expr:
    """Equal addresses become the same expression again after the changes of variables."""
    return transform(
        value,
        lambda one: rebuild(one, map(indices.simplified, one.args)) if one.op == "load" else one,
    )


def _is_read_first(plan: Plan, reader: Pass, load: Expr) -> bool:
    """Whether each core reduces the very elements that it then changes."""
    totals = [one for one in walk(*(s.value for s in reader.stores)) if one.op == "reduce"]
    return reader.is_total and all(
        store.index is load.args[0]
        and all(Range(*total.args[:3]) == one.elements for total in totals)
        for one in plan.passes
        for store in one.stores
        if store.array == load.value
    )


def check_updates(plan: Plan) -> None:
    """Tiles run in another order than threads, so only an element's own thread may change it."""
    stores = [store for one in plan.passes for store in one.stores]
    for one in plan.passes:
        own = {(store.array, store.index) for store in one.stores if not store.atomic}
        values = [store.value for store in one.stores]
        for load in (load for load in walk(*values) if load.op == "load"):
            written = {(store.array, store.index) for store in stores if store.array == load.value}
            is_own = written == {(load.value, indices.simplified(load.args[0]))} and written <= own
            is_reduced = any("reduce" in value.ops for value in values) and len(plan.passes) > 1
            if written and (not is_own or is_reduced) and not _is_read_first(plan, one, load):
                raise Refusal(
                    f"a read of {load.value} at an element that another thread or step may write",
                    array=load.value,
                )
