"""The kernels of a CUDA file, as they are instantiated and launched."""

from dataclasses import dataclass, field

from workbench.analysis.nodes import CONSTRUCTIONS, FUNCTIONS, Node
from workbench.analysis.program import Passes
from workbench.convert.unit import Unit
from workbench.source.syntax import Function, functions

Shape = tuple[int | None, int | None]
"""A block's x and y sizes. None stands for one that is known only at run time."""


@dataclass
class Instance:
    function: Node
    blocks: set[Shape] = field(default_factory=set)

    @property
    def known_sizes(self) -> list[int]:
        widths = {width for width, _ in self.blocks}
        return [] if None in widths else sorted(filter(None, widths))

    @property
    def known_shapes(self) -> list[tuple[int, int]]:
        return sorted((x, y) for x, y in self.blocks if x and y)

    @property
    def template_arguments(self) -> list[str]:
        return [one.detail for one in self.function.children if one.kind == "TemplateArgument"]


@dataclass
class Kernel:
    function: Function
    instances: list[Instance] = field(default_factory=list)

    @property
    def is_template(self) -> bool:
        return self.function.head.tokens[0].text == "template"


def find_kernels(unit: Unit) -> list[Kernel]:
    program, instances = unit.program, {}
    found = (one for file in unit.files for one in functions(file) if one.is_kernel)
    kernels = {one.name: Kernel(one) for one in found if not program.skips(one.name)}
    for function in program.of(*FUNCTIONS):
        is_general = "instance" in function.flags or "specialized" not in function.flags
        is_concrete = is_general and "dependent" not in function.flags and function.child("body")
        if is_concrete and function.token in kernels:
            instances[function] = Instance(function)
            kernels[function.token].instances.append(instances[function])
    for launch in program.of("CUDAKernelCallExpr"):
        configuration = launch.child("configuration")
        if configuration and launch.target in instances and "dependent" not in launch.flags:
            x, y = (_size(unit.passes, configuration.arguments[1], axis) for axis in (0, 1))
            instances[launch.target].blocks.add((x, y))
    return list(kernels.values())


def _size(passes: Passes, size: Node, axis: int) -> int | None:
    """A block's size along an axis, from a constant or a variable that keeps its first value."""
    size = size.bare
    if size.value is not None:
        return size.value if 0 < size.value <= 1024 else None
    parts, variable = size.children, size.target
    if size.kind == "DeclRefExpr" and variable and variable.kind == "VarDecl":
        uses = (one for one in passes.named(size.name) if one.kind == "DeclRefExpr")
        own = (one for one in uses if one.target and one.target.token is variable.token)
        initial = variable.child("init")
        return _size(passes, initial, axis) if initial and all(map(_only_reads, own)) else None
    if size.type.name == "dim3" and (size.kind in CONSTRUCTIONS or size.kind.endswith("CastExpr")):
        return _size(passes, parts[axis if len(parts) == 3 else 0], axis)
    return None


def _only_reads(use: Node) -> bool:
    """A template as it is written does not tell, but its instances do."""
    while use.parent and use.parent.kind in ("ParenExpr", "MemberExpr"):
        use = use.parent
    user = use.parent
    is_read = user and (user.name == "LValueToRValue" or user.name == "dim3")
    return bool(is_read) or use.type.is_const or "dependent" in use.flags
