"""The shapes of the blocks that a program launches, and which of their threads reach a place."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from workbench.convert.unit import Unit
from workbench.convert.warps.statements import guards, statement_at
from workbench.convert.warps.values import Shape, Threads, Values, combine
from workbench.convert.warps.variables import parameter_name, variable_of
from workbench.source.syntax import (
    Call,
    Function,
    call_at,
    function_at,
    functions,
    launches,
    split,
)
from workbench.source.tokens import Span, Token, Where

_MOST_THREADS = 1024
_DEEPEST_CALL = 3
_MOST_CALLERS = 8


@dataclass(frozen=True)
class KernelLaunch:
    kernel: str
    grid: Span
    block: Span
    arguments: list[Span]


def kernel_launches(unit: Unit) -> list[KernelLaunch]:
    """Those with chevrons, and those by `hipLaunchKernelGGL`. Use it through `unit.memo`."""
    found = []
    for file in unit.all_files:
        for launch in launches(file) if "<<" in file.text else ():
            if len(launch.configuration) >= 2:
                grid, block = launch.configuration[:2]
                found.append(KernelLaunch(launch.kernel.text, grid, block, launch.arguments))
        for call in filter(None, map(call_at, file.named("hipLaunchKernelGGL"))):
            if len(call.arguments) >= 5:
                kernel, grid, block = call.arguments[:3]
                names = (t.text for t in kernel.tokens if t.kind == "name" and t.next.text != "(")
                found.append(KernelLaunch(next(names, ""), grid, block, call.arguments[5:]))
    return found


def shape_of(unit: Unit, expression: Span) -> Shape | None:
    """The value of a launch's grid or block, if it is a constant."""
    tokens, sizes = expression.tokens, [expression]
    variable = variable_of(unit, tokens[0]) if len(tokens) == 1 else None
    if variable and "dim3" in variable.words:
        is_set = any(use.next.text == "." and _is_assigned(use.next.next) for use in variable.uses)
        if not variable.fixed or is_set:
            return None
        tokens, sizes = variable.fixed.tokens, [variable.fixed]
    tokens = tokens[1:] if tokens and tokens[0].text == "dim3" else tokens
    if tokens and tokens[0].partner is tokens[-1]:
        sizes = split(tokens[0], tokens[-1])
    threads = Threads(unit)
    x, y, z = [*(threads.constant(size) for size in sizes), 1, 1, 1][:3]
    return (x, y, z) if x and y and z and min(x, y, z) > 0 else None


def _is_assigned(member: Token) -> bool:
    return member.next.text.endswith("=") and member.next.text not in ("==", "!=", "<=", ">=")


def block_shapes(unit: Unit, kernel: Function) -> list[Shape | None]:
    """The distinct shapes that `kernel` is launched with. None stands for any that is unknown."""
    own = [found for found in unit.memo(kernel_launches) if found.kernel == kernel.name.text]
    shapes = [shape_of(unit, launch.block) for launch in own]
    valid = [s if s and s[0] * s[1] * s[2] <= _MOST_THREADS else None for s in shapes]
    return list(dict.fromkeys(valid)) or [None]


def has_one_block(unit: Unit, kernel: Function) -> bool:
    own = [found for found in unit.memo(kernel_launches) if found.kernel == kernel.name.text]
    return bool(own) and all(shape_of(unit, launch.grid) == (1, 1, 1) for launch in own)


def users_of(unit: Unit, names: frozenset[str]) -> set[str]:
    """The user's functions and macros that get to one of `names`, directly or through others."""
    found: set[str] = set()
    pending = [name for name in names if name in unit.names]
    while pending:
        name = pending.pop()
        for token in (token for file in unit.all_files for token in file.named(name)):
            if token.directive:
                holder = token.directive.macro
            else:
                function = function_at(token)
                holder = function.name if function and not function.is_kernel else None
            if holder and holder is not token and holder.text not in found:
                found.add(holder.text)
                pending.append(holder.text)
    return found


def calls_of(unit: Unit, function: Function) -> list[Call]:
    """The calls of this name in function bodies."""
    names = [token for file in unit.all_files for token in file.named(function.name.text)]
    return [call for name in names if statement_at(name) and (call := call_at(name))]


def functions_named(unit: Unit, name: str) -> list[Function]:
    return unit.memo(_functions_by_name).get(name, [])


def _functions_by_name(unit: Unit) -> dict[str, list[Function]]:
    found: dict[str, list[Function]] = {}
    for file in unit.all_files:
        for function in functions(file):
            found.setdefault(function.name.text, []).append(function)
    return found


@dataclass(frozen=True)
class Reach:
    """The threads of one block that may get to a place."""

    threads: Threads
    ranks: frozenset[int]
    exact: bool
    """False if some condition differs between threads in a way that only a run can tell."""
    from_kernel: bool
    """False in a device function whose callers are out of sight."""
    picks: tuple[Values, ...] = ()
    """Tests like `lane == leader`. Two threads can both pass only if their values agree."""
    _known: dict[Where, "Reach"] = field(default_factory=dict, compare=False)

    def at(self, where: Where) -> "Reach":
        """Those of these threads that also pass the conditions around `where`."""
        if where not in self._known:
            self._known[where] = self._narrowed(where)
        return self._known[where]

    def _narrowed(self, where: Where) -> "Reach":
        ranks, exact, picks = self.ranks, self.exact, self.picks
        for guard in guards(where):
            values = self.threads.values(guard.condition)
            if guard.equals:
                values = combine("==", values, self.threads.values(guard.equals))
            values *= self.threads.count // len(values)
            ranks = frozenset(r for r in ranks if _may_be(values, r, guard.holds))
            exact &= len({values[r] for r in ranks if not isinstance(values[r], int)}) <= 1
            signs = {token.text for token in guard.condition.tokens}
            if ("==" if guard.holds else "!=") in signs and not signs & {"[", "||", "("}:
                picks += (values,)
        return Reach(self.threads, ranks, exact, self.from_kernel, picks)

    def groups(self, size: int) -> list[list[int]]:
        """The ranks, by warp or by wavefront."""
        groups: dict[int, list[int]] = {}
        for rank in sorted(self.ranks):
            groups.setdefault(rank // size, []).append(rank)
        return list(groups.values())

    def differs_within(self, values: Values, size: int) -> bool:
        groups = self.groups(size) if len(values) > 1 else []
        return any(len({values[rank] for rank in group}) > 1 for group in groups)


def _may_be(values: Values, rank: int, truth: bool) -> bool:
    return not isinstance(values[rank], int) or bool(values[rank]) == truth


def _whole_block(unit: Unit, shape: Shape | None, wave_size: int, from_kernel: bool) -> Reach:
    threads = Threads(unit, shape, wave_size)
    return Reach(threads, frozenset(range(threads.count)), True, from_kernel)


def entries(unit: Unit, function: Function, wave_size: int) -> list[Reach]:
    """The threads that enter `function`: one answer for each of a few launches or calls."""
    known = unit.memo(_known_entries)
    if (function.name, wave_size) not in known:
        found = _entries(unit, function, wave_size, _DEEPEST_CALL)
        known[function.name, wave_size] = list(islice(found, _MOST_CALLERS))
    return known[function.name, wave_size]


def _known_entries(unit: Unit) -> dict[tuple[Token, int], list[Reach]]:
    return {}


def _entries(unit: Unit, function: Function, wave_size: int, depth: int) -> Iterator[Reach]:
    if function.is_kernel:
        yield from (_whole_block(unit, s, wave_size, True) for s in block_shapes(unit, function))
        return
    calls = [(call, function_at(call.name)) for call in calls_of(unit, function)] if depth else []
    callers = [(call, caller) for call, caller in calls if caller and caller is not function]
    if not callers:
        yield _whole_block(unit, None, wave_size, False)
    for call, caller in callers:
        for entry in _entries(unit, caller, wave_size, depth - 1):
            for parameter, argument in zip(function.parameters, call.arguments, strict=False):
                if name := parameter_name(parameter):
                    entry.threads.bound[name] = entry.threads.values(argument)
            yield entry.at(call.name)


def has_many_callers(blocks: list[Reach]) -> bool:
    """Whether `entries` may have left some out."""
    return len(blocks) >= _MOST_CALLERS
