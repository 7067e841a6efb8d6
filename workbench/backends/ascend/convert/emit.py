"""Write a plan as an Ascend C kernel: tiling, then copy-in, compute and copy-out for each tile."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from workbench.backends.ascend.convert import indices
from workbench.backends.ascend.convert.expr import (
    GENERIC,
    ONE,
    ZERO,
    Expr,
    Refusal,
    apply,
    bits_of,
    walk,
)
from workbench.backends.ascend.convert.expr import identity as neutral
from workbench.backends.ascend.convert.lower import Buffer, Lowering
from workbench.backends.ascend.convert.plan import SINGLE, Pass, Plan, Store
from workbench.backends.ascend.convert.ranges import Range
from workbench.backends.ascend.convert.scalars import (
    C_TYPES,
    Names,
    Printer,
    identifier,
    is_known_to_host,
    literal,
    storage,
    value_type,
)
from workbench.backends.ascend.convert.scratch import Code, write_calls
from workbench.targets import KIB, Target

_SELECT_SCRATCH = 8 * KIB
_ROUTINE_SCRATCH = 64 * KIB
"""Left unallocated for library routines, which work there."""
_TILE_UNIT = 256
_MOST_QUEUES = 4
"""At one position, with two buffers each."""
_SHARE_UNIT, _LEAST_PER_CORE = 128, 1024
_HELPERS = (
    "Cube Exactly INF Integer Larger MaskWords Move Narrow OneByOne Part PartOf Reduce Reduction "
    "Share ShareOf Smaller WholeRepeats Widen"
)
"""From ascend_compat/. Each is named, so that it hides a namesake of the user's."""
DEVICE = "__aicore__ inline"
_ATOMICS = {"add": "SetAtomicAdd", "max": "SetAtomicMax", "min": "SetAtomicMin"}


def block(head: str, body: Iterable[str], end: str = "}") -> list[str]:
    return [f"{head} {{", *(f"    {line}" if line else "" for line in body), end]


@dataclass(frozen=True)
class _Slot:
    """A tile of one array in a queue."""

    name: str
    type: str


@dataclass
class Stage:
    """One loop over tiles."""

    elements: Range
    lowering: Lowering
    inputs: list[tuple[_Slot, Expr]] = field(default_factory=list)
    outputs: list[tuple[_Slot, Store]] = field(default_factory=list)
    total: Expr | None = None
    is_shared_out: bool = False


class _Queues:
    """The queues at one position. Past the limit, all tiles travel in one tensor."""

    def __init__(self, kind: str, slots: Iterable[_Slot]) -> None:
        self._kind, self.slots = kind, list(dict.fromkeys(slots))
        self._is_packed = len(self.slots) > _MOST_QUEUES

    def _queue(self, slot: _Slot) -> str:
        return f"{self._kind}Queue{slot.name[0].upper()}{slot.name[1:]}"

    def local(self, slot: _Slot) -> str:
        return f"{slot.name}{self._kind.title()}"

    @property
    def bytes_per_element(self) -> int:
        return 2 * sum(4 if self._is_packed else bits_of(slot.type) // 8 for slot in self.slots)

    def members(self) -> list[str]:
        names = [f"{self._kind}Queue"] if self._is_packed else map(self._queue, self.slots)
        type_ = f"AscendC::TQue<AscendC::TPosition::VEC{self._kind.upper()}, BUFFER_NUM>"
        return [f"{type_} {name};" for name in names]

    def set_up(self) -> list[str]:
        sizes = {self._queue(slot): f"sizeof({C_TYPES[slot.type]})" for slot in self.slots}
        if self._is_packed:
            sizes = {f"{self._kind}Queue": f"{4 * len(self.slots)}"}
        return [
            f"pipe.InitBuffer({name}, BUFFER_NUM, TILE * {size});" for name, size in sizes.items()
        ]

    def take(self, call: str, slots: Sequence[_Slot]) -> list[str]:
        if not self._is_packed or not slots:
            return [
                f"auto {self.local(s)} = {self._queue(s)}.{call}<{C_TYPES[s.type]}>();"
                for s in slots
            ]
        whole = f"{self._kind}Tiles"
        return [f"auto {whole} = {self._kind}Queue.{call}<uint8_t>();"] + [
            f"auto {self.local(slot)} = {whole}[{n} * TILE * 4]"
            f".ReinterpretCast<{C_TYPES[slot.type]}>();"
            for n, slot in enumerate(slots)
        ]

    def give(self, call: str, slots: Sequence[_Slot]) -> list[str]:
        if self._is_packed and slots:
            return [f"{self._kind}Queue.{call}({self._kind}Tiles);"]
        return [f"{self._queue(slot)}.{call}({self.local(slot)});" for slot in slots]


class KernelWriter:
    """`name` is that of the `__global__` function, less `_kernel`. Raises `Refusal`."""

    summary = "Tiles of the arrays go through the Unified Buffer, where vector calls compute them."
    largest_tile = 8192

    def __init__(
        self,
        plan: Plan,
        name: str,
        target: Target,
        names: Names | None = None,
        arrays: dict[str, str] | None = None,
    ) -> None:
        self._plan, self._name, self._target = plan, name, target
        self._title = "".join(word[:1].upper() + word[1:] for word in name.split("_"))
        self._names = names or Names()
        self._printer = Printer(self._names)
        self._arrays = arrays or plan.arrays
        self.is_generic = GENERIC in self._arrays.values()
        self._stages = [self._stages_of(one) for one in plan.passes]
        stages = [stage for one in self._stages for stage in one]
        self._in = _Queues("in", (slot for stage in stages for slot, _ in stage.inputs))
        self._out = _Queues("out", (slot for stage in stages for slot, _ in stage.outputs))
        self.used = {name for stage in stages for name in stage.lowering.used}
        """The names of the calls that it makes."""
        self._code = [write_calls(stage.lowering.calls) for stage in stages]
        self.lines = self._write(stages)

    def _stages_of(self, one: Pass) -> list[Stage]:
        """The reductions that the pass needs, and then the pass."""
        values = [store.value for store in one.stores]
        stages = []
        for total in (total for total in walk(*values) if total.op == "reduce"):
            stage = Stage(Range(*total.args[:3]), Lowering(self._names), total=total)
            stage.lowering.find_periods([total.args[3]])
            stage.lowering.accumulate(total.value, total.args[3], self._names.total_for(total))
            stage.is_shared_out = one.is_total
            stages.append(stage)
        last = Stage(one.elements, Lowering(self._names))
        last.is_shared_out = not self._plan.rows and not one.is_total
        last.lowering.find_periods(values)
        for slot, store in zip(
            _slots((s.array, s.value.type) for s in one.stores), one.stores, strict=True
        ):
            if bits_of(store.value.type) == 64 or (
                store.atomic in ("max", "min") and store.value.type == "u32"
            ):
                raise Refusal(
                    f"results of type {C_TYPES[store.value.type]} in {store.array}",
                    array=store.array,
                )
            last.lowering.store(store.value, Buffer(slot.type, f"{slot.name}Out"))
            last.outputs.append((slot, store))
        for stage in (*stages, last):
            loads = stage.lowering.inputs
            for slot, load in zip(
                _slots((load.value, load.type) for load in loads), loads, strict=True
            ):
                loads[load].name = f"{slot.name}In"
                stage.inputs.append((slot, load))
        return [*stages, last]

    def _parameters(self) -> dict[str, str]:
        """The declaration of each of the kernel's parameters, by its name."""
        names = (f"{identifier(array)}Address" for array in self._arrays)
        return {
            **{name: f"GM_ADDR {name}" for name in names},
            "tiling": f"{self._title}Tiling tiling",
        }

    def _write(self, stages: list[Stage]) -> list[str]:
        space = f"{self._name}_device"
        parameters = ", ".join(self._parameters().values())
        template, arguments = (["template <typename T>"], "<T>") if self.is_generic else ([], "")
        body = self._class(stages, parameters)
        words = set(re.findall(r"(?<![\w:])\w+", "\n".join(body)))
        qualifier, start = self._entry(f"{space}::Kernel{self._title}{arguments} kernel;")
        entry = [*start, f"kernel.Init({', '.join(self._parameters())});", "kernel.Process();"]
        return [
            *block(f"struct {self._title}Tiling", self._fields(), "};"),
            "",
            f"namespace {space} {{",
            *(f"using ascend_compat::{name};" for name in _HELPERS.split() if name in words),
            "",
            *template,
            *body,
            f"}}  // namespace {space}",
            "",
            *template,
            *block(f"__global__ {qualifier} void {self._name}_kernel({parameters})", entry),
        ]

    def _fields(self) -> list[str]:
        return [f"{value_type(expr)} {name};" for expr, name in self._names.fields.items()]

    def _entry(self, declaration: str) -> tuple[str, list[str]]:
        """The kernel's qualifier, and its statements up to the object's `Init`."""
        return "__aicore__", ["KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);", declaration]

    def _class(self, stages: list[Stage], parameters: str) -> list[str]:
        loops, methods = [], []
        for position, (stage, code) in enumerate(zip(stages, self._code, strict=True), 1):
            number = str(position) if len(stages) > 1 else ""
            loops += self._loop(stage, number)
            methods += self._methods(stage, code, number)
        public = self._public(parameters, self._process(loops))
        private = indented([*methods, *self._members()])
        head = f"class Kernel{self._title} {{"
        return [head, "public:", *indented(public), "", "private:", *private, "};"]

    def _public(self, parameters: str, process: list[str]) -> list[str]:
        return [
            *block(f"{DEVICE} void Init({parameters})", self._set_up()),
            "",
            *block(f"{DEVICE} void Process()", process),
        ]

    def _process(self, loops: list[str]) -> list[str]:
        if not (rows := self._plan.rows):
            return loops
        begin, end = self._printer.text(rows.begin, "first"), self._printer.text(rows.end, "rows")
        return [
            f"const Share rows = ShareOf({begin}, {end}, 1);",
            *block("for (row = rows.begin; row < rows.end; ++row)", loops),
        ]

    def _scratch(self) -> tuple[int, int]:
        return max((code.tiles for code in self._code), default=0), max(
            (code.masks for code in self._code), default=0
        )

    def _tile(self) -> int:
        tiles, masks = self._scratch()
        room = self._target.shared_bytes - _SELECT_SCRATCH
        room -= _ROUTINE_SCRATCH if "a library routine" in self.used else 0
        each = self._in.bytes_per_element + self._out.bytes_per_element + 4 * tiles + masks / 8
        tile = min(int(room / each) // _TILE_UNIT * _TILE_UNIT, self.largest_tile)
        if not tile:
            raise Refusal("more arrays and intermediate values than the Unified Buffer holds")
        return tile

    def _set_up(self) -> list[str]:
        lines = ["this->tiling = tiling;"]
        for array, type_ in self._arrays.items():
            name = identifier(array)
            lines.append(
                f"{name}Gm.SetGlobalBuffer((__gm__ {C_TYPES[storage(type_)]}*){name}Address);"
            )
        lines += self._in.set_up() + self._out.set_up()
        tiles, masks = self._scratch()
        lines += [f"pipe.InitBuffer(scratch, {tiles} * TILE * 4);"] if tiles else []
        lines += [f"pipe.InitBuffer(masks, {masks} * TILE / 8);"] if masks else []
        return lines

    def _members(self) -> list[str]:
        scratch = [
            name for name, size in zip(("scratch", "masks"), self._scratch(), strict=True) if size
        ]
        return [
            "static constexpr int32_t BUFFER_NUM = 2;  // Double buffering.",
            f"static constexpr int64_t TILE = {self._tile()};  // Elements.",
            "",
            "AscendC::TPipe pipe;",
            *self._in.members(),
            *self._out.members(),
            *(f"AscendC::TBuf<AscendC::TPosition::VECCALC> {name};" for name in scratch),
            *(
                f"AscendC::GlobalTensor<{C_TYPES[storage(t)]}> {identifier(a)}Gm;"
                for a, t in self._arrays.items()
            ),
            f"{self._title}Tiling tiling;",
            *(["int64_t row;"] if self._plan.rows else []),
            *(f"{value_type(total)} {name};" for total, name in self._names.totals.items()),
        ]

    def _calls(self, stage: Stage, number: str) -> list[str]:
        steps = {"CopyIn": stage.inputs, "Compute": [stage], "CopyOut": stage.outputs}
        return [f"{step}{number}" for step, work in steps.items() if work]

    def _loop(self, stage: Stage, number: str) -> list[str]:
        text, total, calls = self._printer.text, stage.total, self._calls(stage, number)
        if stage.elements == SINGLE and not stage.is_shared_out and not total:
            return [f"{call}(0, 1);" for call in calls]
        lines = (
            [f"{self._names.total_for(total)} = {literal(neutral(total.value, total.type))};"]
            if total
            else []
        )
        begin, end = text(stage.elements.begin, "first"), text(stage.elements.end, "length")
        end = f"({end})" if stage.elements.end.op == "select" else end
        if stage.is_shared_out:
            lines.append(f"const Share share{number} = ShareOf({begin}, {end}, {_SHARE_UNIT});")
            begin, end = f"share{number}.begin", f"share{number}.end"
        if not total or total.args[4] is ZERO:
            return [*lines, *self._tiles(stage, begin, end, calls)]
        size, step, origin = map(text, total.args[4:], ("segment", "step", "first"))
        first = "start" if total.args[6] is total.args[1] else f"Larger<int64_t>(start, {begin})"
        segment = self._tiles(stage, first, f"Smaller<int64_t>(start + {size}, {end})", calls)
        return [
            *lines,
            *block(f"for (int64_t start = {origin}; start < {end}; start += {step})", segment),
        ]

    def _tiles(self, stage: Stage, begin: str, end: str, calls: list[str]) -> list[str]:
        body = [f"count = Smaller<int64_t>(TILE, {end} - offset);"]
        for value, period in sorted(
            stage.lowering.periods, key=lambda pair: [e.number for e in pair]
        ):
            rest = self._printer.text(apply("sub", period, apply("mod", value, period)))
            body.append(f"count = Smaller<int64_t>(count, {rest});")
        body += (f"{call}(offset, count);" for call in calls)
        return block(
            f"for (int64_t offset = {begin}, count; offset < {end}; offset += count)", body
        )

    def _methods(self, stage: Stage, code: Code, number: str) -> list[str]:
        inputs, outputs = [slot for slot, _ in stage.inputs], [slot for slot, _ in stage.outputs]
        copy_in = self._in.take("AllocTensor", inputs)
        for slot, load in stage.inputs:
            source = f"{identifier(load.value)}Gm[{self._printer.text(load.args[0])}]"
            copy_in.append(
                f"AscendC::DataCopyPad({self._in.local(slot)}, {source}, "
                f"Exactly<{C_TYPES[slot.type]}>(count), {{}});"
            )
        copy_in += self._in.give("EnQue", inputs)
        compute = [*self._in.take("DeQue", inputs), *self._out.take("AllocTensor", outputs)]
        compute += stage.lowering.scalar_lines + code.lines
        compute += self._out.give("EnQue", outputs) + self._in.give("FreeTensor", inputs)
        copy_out = self._out.take("DeQue", outputs)
        for slot, store in stage.outputs:
            copy_out += self._copy_out(slot, store)
        copy_out += self._out.give("FreeTensor", outputs)
        bodies = {"CopyIn": copy_in, "Compute": compute, "CopyOut": copy_out}
        return [
            line
            for step, body in bodies.items()
            if body
            for line in (
                *block(f"{DEVICE} void {step}{number}(int64_t offset, uint32_t count)", body),
                "",
            )
        ]

    def _copy_out(self, slot: _Slot, store: Store) -> list[str]:
        type_, target = (
            C_TYPES[slot.type],
            f"{identifier(store.array)}Gm[{self._printer.text(store.index)}]",
        )
        copy = f"AscendC::DataCopyPad({target}, {self._out.local(slot)}, Exactly<{type_}>(count));"
        if not store.atomic:
            return [copy]
        return [f"AscendC::{_ATOMICS[store.atomic]}<{type_}>();", copy, "AscendC::SetAtomicNone();"]

    def tiling(self) -> list[str]:
        """Host statements that need `grid`, `block` and the CUDA kernel's parameters."""
        host, plan = Printer(None), self._plan
        stages = [stage for one in self._stages for stage in one if stage.is_shared_out]
        spans = [plan.rows] if plan.rows else [stage.elements for stage in stages]
        lengths = [indices.minus(one.end, one.begin) for one in spans] or [ONE]
        length = next(filter(is_known_to_host, lengths), None)
        least = 1 if plan.rows else _LEAST_PER_CORE
        work = "INT32_MAX" if length is None else host.text(length)
        if length in self._names.fields:
            work = f"tiling.{self._names.fields[length]}"

        return [
            f"{self._title}Tiling tiling;",
            *(f"tiling.{name} = {host.text(expr)};" for expr, name in self._names.fields.items()),
            f"const uint32_t cores = ascend_compat::CoresFor({work}, {least});",
        ]

    def reserve(self) -> list[str]:
        """Host statements between `tiling` and `launch`, for a function that returns nothing."""
        return []

    def launch(self, element: str = "") -> list[str]:
        """Follows `tiling`, and needs `stream`. `element` is the type for a generic kernel."""
        arguments = ", ".join([*(f"(GM_ADDR){array}" for array in self._arrays), "tiling"])
        kernel = f"{self._name}_kernel{f'<{element}>' if element else ''}"
        return [f"{kernel}<<<cores, nullptr, stream>>>({arguments});"]


def _slots(uses: Iterable[tuple[str, str]]) -> list[_Slot]:
    """An array that a tile needs twice, at different places, gets two slots."""
    seen: Counter[str] = Counter()
    slots = []
    for array, type_ in uses:
        seen[array] += 1
        slots.append(
            _Slot(
                identifier(array) + (f"_{seen[array]}" if seen[array] > 1 else ""), storage(type_)
            )
        )
    return slots


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]
