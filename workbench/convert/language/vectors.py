"""CUDA's vector types, and how a port spells types."""

from workbench.analysis.nodes import Type
from workbench.convert import facts
from workbench.convert.names import hip_name

VECTORS: dict[str, int] = facts.table("vector_lengths")
REALIGNED: dict[str, str] = facts.table("realigned_vectors")
LAYOUT_HEADER = "cuda_compat/vector_layout.h"


def is_hip_vector(type_: Type) -> bool:
    """Whether this type of CUDA's is one of HIP's vector classes in the port."""
    found = type_.referred
    return found.name in VECTORS and found.name not in REALIGNED and not found.declaration


def has_hip_operators(type_: Type) -> bool:
    """Whether it is such a vector, or derives from one."""
    record = type_.referred.declaration
    bases = (one.type for one in (record.children if record else ()) if one.kind == "BaseClass")
    return is_hip_vector(type_) or any(map(has_hip_operators, bases))


def spelling(type_: Type | int) -> str:
    """How the port names a type of the CUDA side, from any scope."""
    if isinstance(type_, int):
        return str(type_)
    const = "const " * type_.is_const
    if type_.element:
        return f"{spelling(type_.element)}{type_.name or '*'} {const}".strip()
    name = type_.name
    if not type_.declaration:
        name = REALIGNED.get(name) or hip_name(name) or name
    arguments = (
        f"<{', '.join(map(spelling, type_.arguments))}>"
        if type_.arguments and type_.kind != "enum"
        else ""
    )
    return const + (f"{type_.scope}::" if type_.scope else "") + name + arguments
