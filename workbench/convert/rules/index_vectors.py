from workbench.analysis.nodes import Node
from workbench.convert.rule import BOTH, Results, Unit, mend, replace, rule, wrap

_HEADER = "cuda_compat/index_vectors.h"
_WRAPPERS = {"threadIdx": "index3", "blockIdx": "index3", "blockDim": "size3", "gridDim": "size3"}


@rule("index-vectors", "safe", reads=BOTH, triggers={"uint3", "make_uint3"})
def index_vectors(unit: Unit) -> Results:
    """Keeps the conversions between `uint3`, `dim3`, and `threadIdx` and its kin.

    ## Why
    In CUDA, `threadIdx` and `blockIdx` are `uint3`s, and `blockDim` and `gridDim` convert to one.
    In HIP all four convert only to `dim3`, and a `dim3` and a `uint3` do not convert to each other.
    A program that never names `uint3` stays as it is.

    ## Example
    ```diff
    -__device__ uint3 place() { return threadIdx; }
    -dim3 shape(uint3 size) { return size; }
    +__device__ uint3 place() { return cuda_compat::index3{threadIdx}; }
    +dim3 shape(uint3 size) { return cuda_compat::to_dim3(size); }
    ```
    """
    for node in unit.passes.named(*_WRAPPERS) if unit.is_cuda and unit.has("uint3") else ():
        token = node.token if node.kind == "DeclRefExpr" and _is_index(node) else None
        if token and token.next.text != "." and token.previous.text != "&":
            whole = f"cuda_compat::{_WRAPPERS[token.text]}{{{token.text}}}"
            yield replace(token, whole, reason=f"HIP's {token.text} is no uint3.", needs=[_HEADER])
    for call in unit.cuda.of("CXXConstructExpr", "CXXMemberCallExpr"):
        operand = (call.children or [call])[0].unconverted
        pair = (operand.type.name, call.type.name)
        is_conversion = call.name in ("dim3", "operator uint3") and set(pair) == {"dim3", "uint3"}
        if is_conversion and (where := operand.spelled) and not _is_index(operand):
            reason = "HIP does not convert between dim3 and uint3."
            change = wrap(where, f"cuda_compat::to_{call.type.name}", reason, _HEADER)
            yield mend(unit, change, where, "Pass x, y and z one by one.")


def _is_index(node: Node) -> bool:
    return node.name in _WRAPPERS and node.target is not None and "library" in node.target.flags
