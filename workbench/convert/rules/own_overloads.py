from workbench.analysis.nodes import Node
from workbench.convert import facts
from workbench.convert.language.rivals import pin, prefer
from workbench.convert.rule import Results, Unit, rule

_ATOMICS = facts.expand("atomic{Add,Sub,Min,Max,CAS,Exch,And,Or,Xor}{,_system}")
_ONLY_IN_HIP = ("float", "double", "long", "unsigned long", "long long", "unsigned long long")
"""The types for which HIP may have an overload where CUDA has none."""


@rule("own-overloads", "safe", triggers=_ATOMICS)
def own_overloads(unit: Unit) -> Results:
    """Keeps a program's own overloads of the atomics, where HIP has the same ones built in.

    ## Why
    CUDA has no `atomicMax` for `float`, so programs write one. HIP has it, and rejects the second
    definition. The program's version may treat NaN or its result in its own way, so it stays, and
    is marked as the preferred one. A call of the program's template gets `<>`, since HIP's plain
    function would win over it.

    ## Example
    ```diff
    -__device__ float atomicMax(float* address, float value) { ... }
    +__device__ float atomicMax(float* address, float value) CUDA_COMPAT_PREFERRED { ... }
    ```
    """
    for node in unit.passes.named(*_ATOMICS):
        if node.kind == "FunctionDecl" and _is_rival(node) and "specialized" not in node.flags:
            yield from prefer(node)
    for call in unit.passes.calls(*_ATOMICS):
        if call.target and _is_rival(call.target):
            yield from pin(unit, call)


def _is_rival(function: Node) -> bool:
    address = function.parameters[0].type.element if function.parameters else None
    is_own = "library" not in function.flags and not function.scope
    return is_own and address is not None and address.name in _ONLY_IN_HIP
