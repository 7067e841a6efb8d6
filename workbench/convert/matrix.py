"""The matrix products of a program, whether it writes them with `wmma` or in PTX."""

import re
from typing import NamedTuple

from workbench.analysis.nodes import Node
from workbench.convert import facts
from workbench.convert.unit import Unit
from workbench.source.memo import remembered

_MMA = re.compile(r"\bmma\.sync[\w.]*")
_TYPE = re.compile(r"(?<=\.)(b?f16|t?f32|f64|[su](?:4|8|32)|b1|e4m3|e5m2)\b")


class Product(NamedTuple):
    node: Node
    kind: str
    """What it multiplies, such as "half". Volta's `mma` on halves is "m8n8k4"."""


@remembered
def products(unit: Unit) -> list[Product]:
    """One for each instance of a template, and each use of a macro."""
    found = [
        (call, getattr(fragment[4], "name", ""))
        for call in unit.program.of("CallExpr")
        if call.name in ("mma_sync", "bmma_sync") and len(call.arguments) > 3
        if len(fragment := call.arguments[1].bare.type.arguments) > 4
    ]
    for statement in unit.program.of("GCCAsmStmt"):
        for name in _MMA.findall(statement.name):
            inputs = "".join(_TYPE.findall(name)[1:2])
            found.append((statement, "m8n8k4" if "m8n8k4" in name and inputs == "f16" else inputs))
    kinds = {name: kind for kind, names in facts.table("matrix_kinds").items() for name in names}
    made = (Product(node, kinds.get(name, name)) for node, name in found)
    return [product for product in made if "dependent" not in product.node.flags]
