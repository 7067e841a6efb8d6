from workbench.convert.language.vectors import spelling
from workbench.convert.rule import Results, Unit, report, rule


@rule("cutlass-name", "report")
def cutlass_name(unit: Unit) -> Results:
    """Notes kernels that NVIDIA's compiler treats differently because of their name.

    ## Why
    ptxas 12.6 to 13.0 makes other machine code for a kernel whose mangled name contains `cutlass`,
    in lower case. The name of a namespace or of a parameter's type counts too. AMD's compiler does
    nothing of the kind, so timings that rest on the effect do not carry over.

    ## Example
    ```cpp
    __global__ void cutlass_attention(const float* q, const float* k, float* out) { ... }
    ```
    gets a note.
    """
    for kernel in unit.passes.of("FunctionDecl") if unit.like(".*cutlass") else ():
        has_c_linkage = kernel.parent and kernel.parent.kind == "LinkageSpecDecl"
        others = [kernel.scope, *(spelling(part.type) for part in kernel.children)]
        words = [kernel.name] if has_c_linkage else [kernel.name, *others]
        is_special = any("cutlass" in word for word in words)
        if kernel.flags >= {"global", "defined"} and kernel.token and is_special:
            message = (
                f"NVIDIA's ptxas compiles {kernel.name} differently because its mangled name "
                "contains 'cutlass'; on {targets} the name has no effect, so measure the port "
                "afresh"
            )
            yield report(kernel.token, "note", message)
