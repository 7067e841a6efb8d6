from functools import partial

from workbench.convert import facts
from workbench.convert.matrix import products
from workbench.convert.rule import Results, Unit, When, report, rule
from workbench.targets import Target

_UNITS, _HOW = facts.table("matrix_units"), facts.table("matrix_remarks")
_WAYS = {
    True: "the matrix unit of {targets}",
    False: "ordinary arithmetic on {targets}, which is right but slow; no matrix unit there fits",
}


@rule("matrix-unit", "report", reads=("cuda",), triggers={"wmma", "asm", "__asm", "__asm__"})
def matrix_unit(unit: Unit) -> Results:
    """Says which matrix products run on a target's matrix unit, and where they round otherwise.

    ## Why
    Each target has a matrix unit for some types only, and some have none. The port is right on all
    of them, but far slower where it multiplies with ordinary arithmetic. The matrix unit of gfx90a
    takes denormal halves for zero, which gets a warning. [Tensor cores](../matrix.md) has a table.

    ## Example
    ```cpp
    __device__ void add(float* d, unsigned a, unsigned b) {
      asm("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 "
          "{%0,%1,%2,%3}, {%4,%4}, {%5}, {%0,%1,%2,%3};"
          : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a), "r"(b));
    }
    ```
    gets a note that it uses the matrix unit on gfx942, and another that it does not on gfx1100.
    """
    for kind, node in {kind: node for node, kind in reversed(products(unit))}.items():
        when = partial(When, on=("inline-ptx" if node.kind == "GCCAsmStmt" else "wmma",))
        if not node.span or kind not in _UNITS:
            continue
        for on_unit, way in _WAYS.items():
            message = f"{kind} products run on {way}{_HOW.get(kind, '') * on_unit}"
            there = when(target=partial(_runs, kind, on_unit))
            yield report(node.span, "note", message, when=there)
        if kind == "half":
            message = (
                "the matrix unit of {targets} takes halves below 0.000061 for zero, and NVIDIA's "
                "does not; if such values matter, scale them up or use bfloat16"
            )
            yield report(
                node.span,
                "warning",
                message,
                when=when(target=lambda target: target.flushes_matrix_denormals),
            )


def _runs(kind: str, on_unit: bool, target: Target) -> bool:
    has_unit = target.matrix_unit in _UNITS[kind].split()
    return on_unit == (has_unit and (kind != "double" or target.has_double_matrices))
