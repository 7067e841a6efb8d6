import re
from collections.abc import Iterable

from workbench.analysis.nodes import CALLS, Node, Type
from workbench.analysis.program import Passes
from workbench.analysis.uniformity import Uniformity, is_assignment
from workbench.convert.matrix import products
from workbench.convert.prologue import top_offset
from workbench.convert.rule import Results, Unit, after, insert_line, replace, rule
from workbench.source.tokens import Token

_COLLECTIVES = ("load_matrix_sync", "store_matrix_sync", "mma_sync")
_COUNTS = ("num_elements", "num_storage_elements")
_IN_STEP = "All warps of a block come to these matrix products together."
_BEFORE_INCLUDES = 101


@rule("matrix-shortcuts", "safe", triggers={"mma_sync", "asm", "__asm", "__asm__"})
def matrix_shortcuts(unit: Unit) -> Results:
    """Lets matrix products take a faster way, where the program proves that it is safe.

    ## Why
    The support headers are right for any program, and pay for that in two places. Before each
    MFMA they test whether both warps of the wavefront have come to it. And they shuffle the
    elements of each `wmma` fragment into NVIDIA's order, in case the program counts on it.

    The rule defines `CUDA_COMPAT_WARPS_IN_STEP` if no product lies under a condition on which the
    threads of a block may differ. If only some calls of `mma_sync` are so, it marks those with
    `<cuda_compat::in_step>`. It defines `CUDA_COMPAT_OPAQUE_FRAGMENTS` if the program only ever
    does the same to all elements of a fragment. If an edit of the port makes one of these untrue,
    delete it. [Tensor cores](../matrix.md) has more.

    ## Example
    ```cpp
    #include <mma.h>
    using namespace nvcuda::wmma;
    __global__ void square(fragment<accumulator, 16, 16, 16, float>* sum) {
      fragment<matrix_a, 16, 16, 16, half, row_major> a;
      fragment<matrix_b, 16, 16, 16, half, col_major> b;
      mma_sync(*sum, a, b, *sum);
    }
    ```
    gets both lines at its top.
    """
    found, main = [product.node for product in products(unit)], unit.main
    # Another file might use what this one defines in ways that cannot be seen from here.
    if not found or main.suffix != ".cu" or "-fgpu-rdc" in unit.settings.flags:
        return
    device = Passes([unit.program])
    together = Uniformity(device)
    apart = [node for node in found if not together.is_reached_together(node)]
    is_seen = _is_all_seen(unit, [function.name for function in together.functions()])
    if is_seen and apart:
        for name in sorted(_names(found) - _names(apart), key=lambda name: name.start):
            if name.file is main and name.next.text == "(":
                yield replace(after(name), "<cuda_compat::in_step>", reason=_IN_STEP)
    shortcuts = {
        "CUDA_COMPAT_WARPS_IN_STEP": (is_seen and not apart, _IN_STEP),
        "CUDA_COMPAT_OPAQUE_FRAGMENTS": (
            unit.has("mma_sync") and _are_fragments_opaque(device) and _is_all_seen(unit, _COUNTS),
            "Nothing depends on which lane holds which element of a fragment.",
        ),
    }
    for macro, (holds, reason) in shortcuts.items():
        if holds and not unit.has(macro):
            line = f"#define {macro}  // {reason}"
            yield insert_line(main, top_offset(main), line, reason, _BEFORE_INCLUDES)


def _names(calls: list[Node]) -> set[Token]:
    callees = (call.child("callee") for call in calls if call.name == "mma_sync")
    return {callee.spelled.tokens[-1] for callee in callees if callee and callee.spelled}


def _is_all_seen(unit: Unit, names: Iterable[str]) -> bool:
    """Whether the parse has left out none of these names, and no use of a product or an element."""
    telling = re.compile(r"\bmma[._]|\.x\[")
    macros = (m for m, all in unit.macros.items() if any(telling.search(d.span.text) for d in all))
    tokens = unit.named(*names, *macros, "mma_sync")
    tokens += [token for token in unit.named("x") if token.next.text == "["]
    tokens += [t for f in unit.files for t in f.tokens if t.kind == "string" and "mma." in t.text]
    return not unit.program.errors and not any(
        unit.program.skips(t) for t in tokens if not t.directive
    )


def _is_fragment(found: Type) -> bool:
    return found.innermost.name == "fragment" and "wmma" in found.innermost.scope


def _layout_of(member: Node) -> tuple[object, ...] | None:
    """For a member of a fragment, its use and sizes, and for A or B its type of element."""
    owner = (
        member.children[0].bare.type if member.kind == "MemberExpr" and member.children else None
    )
    if not owner or not _is_fragment(owner):
        return None
    layout = tuple(getattr(part, "name", part) for part in owner.innermost.arguments)
    return layout[: 4 if "accumulator" in layout else 5]


def _is_element(node: Node) -> bool:
    return node.kind == "ArraySubscriptExpr" and bool(_layout_of(node.children[0].bare))


def _are_fragments_opaque(device: Passes) -> bool:
    # All lanes of a warp agree on each condition around one of these calls, or it would hang.
    around = {outer for call in device.calls(*_COLLECTIVES) for outer in call.ancestors()}
    alike = Uniformity(device, _is_element, around.__contains__)
    for node in (node for node in device.nodes if "dependent" not in node.flags):
        if _layout_of(node) or (node.name in _COUNTS and node.kind == "DeclRefExpr"):
            loop = next((outer for outer in node.ancestors() if outer.kind == "ForStmt"), None)
            is_safe = loop is not None and _treats_all_alike(loop, alike)
        elif node.kind in CALLS and node.name == "fill_fragment":
            is_safe = alike.is_same(node.arguments[1])
        else:
            parts = (node, *node.children[:1])
            is_safe = not (_shows_bytes(node) and any(_is_fragment(part.type) for part in parts))
        if not is_safe:
            return False
    return True


def _shows_bytes(node: Node) -> bool:
    is_in_union = node.kind == "FieldDecl" and node.parent and node.parent.type.kind == "union"
    return bool(is_in_union) or node.name == "sizeof" or node.name.endswith("BitCast")


def _treats_all_alike(loop: Node, alike: Uniformity) -> bool:
    """As in `for (int i = 0; i < f.num_elements; i++) f.x[i] = alpha * f.x[i] + g.x[i];`."""
    start, test, step, body = map(loop.child, ("init", "condition", "step", "body"))
    if not (start and test and step and body and start.children and test.name == "<"):
        return False
    counter, bound, inside = start.children[0], test.children[1].bare, list(body.walk())
    first, elements = counter.child("init"), list(filter(_is_element, inside))
    arrays = {element.children[0].bare for element in elements}
    layouts = {_layout_of(array) for array in arrays}
    changed = [(node.arguments or node.children)[0].bare for node in inside if is_assignment(node)]
    indices = [n.children[1] for a in arrays for n in a.walk() if n.kind == "ArraySubscriptExpr"]
    # A lane's share of A and B differs between targets, so only the fragment's own count will do.
    counts_all = all(
        _layout_of(array) == _layout_of(bound)
        if bound.name in _COUNTS
        else "accumulator" in (_layout_of(array) or ()) and array.type.count == bound.value
        for array in arrays
    )
    return (
        len(layouts) == 1
        and (first and first.value, test.children[0].bare.target, step.name) == (0, counter, "++")
        and counts_all
        and arrays == set(filter(_layout_of, inside))
        and {e.children[1].bare for e in elements} == {n for n in inside if n.target is counter}
        and all(place in elements or place.target in inside for place in changed)
        and all(map(alike.is_same, (body, *indices)))
        and alike.is_reached_together(loop)
    )
