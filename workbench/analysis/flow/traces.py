"""The walks of a program: one for each kernel, and for each other function that nothing calls."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from math import prod

from workbench.analysis.flow import library
from workbench.analysis.flow.events import Event, Kind
from workbench.analysis.flow.terms import Term, fields, member, term
from workbench.analysis.flow.threads import Block, Shape, Values
from workbench.analysis.flow.walk import Walk
from workbench.analysis.nodes import FUNCTIONS, Node
from workbench.analysis.program import Program

MOST_LAUNCHES = 8
_MOST_THREADS = 1024
_SMALL = 200
"""A helper with more nodes than this is walked into only if it does something notable."""
_SPARE_NODES, _GROWTH = 20_000, 100
"""One walk may go through so many nodes of helpers, and so many more for each of its own."""


def shape_of(size: Term) -> Shape | None:
    """The value of a launch's grid or block, if it is a constant."""
    x, y, z = (size.label, 1, 1) if size.constant else (member(size, a).constant for a in "xyz")
    return (x, y, z) if x and y and z and min(x, y, z) > 0 else None


@dataclass(eq=False)
class Trace:
    function: Node
    recent: dict[tuple[Block, Term], Values]
    events: list[Event] = field(default_factory=list)
    launches: list[Event] = field(default_factory=list)
    is_whole: bool = True
    """False if the walk gave up on some calls."""
    is_used: bool = True
    """False for a device function of a whole program that nothing there calls."""
    _blocks: dict[int, list[Block]] = field(default_factory=dict)

    @property
    def is_kernel(self) -> bool:
        return "global" in self.function.flags

    @property
    def on_device(self) -> bool:
        return self.is_kernel or "device" in self.function.flags

    @cached_property
    def has_one_block(self) -> bool:
        return {shape_of(launch.operands[1]) for launch in self.launches} == {(1, 1, 1)}

    def of(self, *kinds: Kind) -> list[Event]:
        return [event for event in self.events if event.kind in kinds]

    def blocks(self, warp_size: int) -> list[Block]:
        """One for each of a few distinct launches, in which `warpSize` has this value."""
        if warp_size not in self._blocks:
            starts = list(dict.fromkeys(map(self._start, self.launches))) or [(None, ())]
            size: dict[Term, Values] = {library.variable("warpSize"): (warp_size,)}
            found = (Block(shape, size | dict(known), self.recent) for shape, known in starts)
            self._blocks[warp_size] = list(islice(found, MOST_LAUNCHES))
        return self._blocks[warp_size]

    def _start(self, launch: Event) -> tuple[Shape | None, tuple[tuple[Term, Values], ...]]:
        shape = shape_of(launch.operands[2])
        names = (term("parameter", label=declared) for declared in self.function.parameters)
        given = list(zip(names, launch.operands[4:], strict=False))
        for whole, value in given:
            given += ((member(whole, name), part) for name, part in fields(value).items())
        known = [(name, (value.label,)) for name, value in given if value.op == "constant"]
        return shape if shape and prod(shape) <= _MOST_THREADS else None, tuple(known)


class _Functions:
    """The call graph, which says where walks start and how far they go."""

    def __init__(self, program: Program) -> None:
        defined = (found for found in program.of(*FUNCTIONS) if "support" not in found.flags)
        nodes = {found: list(found.walk()) for found in defined if found.child("body")}
        self.sizes = {function: len(own) for function, own in nodes.items()}
        self._templates: dict[str, list[Node]] = defaultdict(list)
        for function in nodes:
            self._templates[function.name] += [function] * ("instance" not in function.flags)
        self.callers: dict[Node | None, set[Node]] = defaultdict(set)
        for function, own in nodes.items():
            for node in own:
                if node.role == "callee" or (node.target and node.target is not node):
                    self.callers[self.meant(node, node.target)].add(function)
        self.notable = {function for function, own in nodes.items() if self._is_notable(own)}
        pending = list(self.notable)
        while pending:
            pending += (more := self.callers[pending.pop()] - self.notable)
            self.notable |= more
        self.seen: set[Node] = set()
        self._recent: dict[tuple[Block, Term], Values] = {}

    @staticmethod
    def _is_notable(nodes: list[Node]) -> bool:
        types = {node.type for node in nodes}
        names = {node.name for node in nodes} | {found.innermost.name for found in types}
        return (
            any(map(library.NOTABLE.search, names))
            or any(found.is_volatile for found in types)
            or any("shared" in node.flags or node.role == "configuration" for node in nodes)
        )

    def meant(self, call: Node, target: Node | None) -> Node | None:
        """In a template with no instance, a call means the only function of its name."""
        named = [target] if target else self._templates.get(call.name, [])
        return named[0] if len(named) == 1 and named[0] in self.sizes else None

    def walk(self, root: Node) -> Trace:
        trace, budget = Trace(root, self._recent), _SPARE_NODES + _GROWTH * self.sizes[root]

        def definition(call: Node, target: Node | None) -> Node | None:
            nonlocal budget
            function = self.meant(call, target)
            if not function or not (function in self.notable or self.sizes[function] <= _SMALL):
                return None
            budget -= self.sizes[function]
            trace.is_whole &= budget >= 0 or function not in self.notable
            if "global" not in function.flags:
                self.seen.add(function)
            return function if budget >= 0 else None

        try:
            trace.events = Walk(root, definition).events
        except RecursionError:
            trace.is_whole = False
        return trace


def trace_all(program: Program) -> list[Trace]:
    """A template is walked in each of its instances, or else as it is written."""
    functions = _Functions(program)
    instantiated = {(f.span, f.token) for f in functions.sizes if "dependent" not in f.flags}
    helpers = {f for f in functions.sizes if functions.callers[f] and "global" not in f.flags}
    has_main = any(one.name == "main" for one in functions.sizes)
    traces: dict[Node, Trace] = {}
    callers_first = reversed(functions.sizes)
    for root in sorted(callers_first, key=helpers.__contains__):
        is_pattern = "dependent" in root.flags and (root.span, root.token) in instantiated
        if root in functions.notable and root not in functions.seen and not is_pattern:
            traces[root] = trace = functions.walk(root)
            # In a whole program, only a library can run what nothing calls, and only a functor.
            is_unused = has_main and trace.on_device and not trace.is_kernel and root not in helpers
            trace.is_used = not is_unused or root.name == "operator()"
    for launch in (event for trace in traces.values() for event in trace.of("launch")):
        if kernel := traces.get(launch.operands[0].label):
            kernel.launches.append(launch)
    return list(traces.values())
