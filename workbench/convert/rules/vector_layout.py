from workbench.convert.language.vectors import LAYOUT_HEADER, REALIGNED
from workbench.convert.rule import Results, Unit, replace, rule, wrap


@rule("vector-layout", "safe", triggers=REALIGNED)
def vector_layout(unit: Unit) -> Results:
    """Keeps CUDA's alignment of `double4`, `long4`, `ulong4`, `longlong4` and `ulonglong4`.

    ## Why
    CUDA aligns them to 16 bytes and HIP to 32. A struct that holds one would change its size and
    its offsets, and a pointer that was aligned well enough would no longer be. The port gets plain
    structs with CUDA's layout, from `cuda_compat/vector_layout.h`. They convert to HIP's types, and
    what a library returns is converted to them.

    ## Example
    ```diff
    -struct Body { int id; double4 place; };
    +struct Body { int id; cuda_double4 place; };
    ```
    """
    reason = "HIP aligns this vector to 32 bytes, and CUDA to 16."
    for token in unit.uses(*REALIGNED):
        if not token.is_pasted:
            yield replace(token, REALIGNED[token.text], reason=reason, needs=[LAYOUT_HEADER])
    for call in unit.passes.of("CallExpr"):
        callee = call.target if call.type.name in REALIGNED and call.name not in REALIGNED else None
        is_hips = callee and "library" in callee.flags and not callee.flags & {"instance", "member"}
        if is_hips and call.spelled:
            yield wrap(call.spelled, "cuda_compat::realigned", reason, LAYOUT_HEADER)
