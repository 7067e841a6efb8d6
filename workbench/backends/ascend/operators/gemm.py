"""A call of cuBLAS's GEMM, as the CUDA kernel that computes the same."""

from workbench.analysis.nodes import Node
from workbench.analysis.program import Program
from workbench.convert import facts
from workbench.errors import WorkbenchError

PREFIX = "gemm_in_"
"""Before the name of the function that makes the call, in the kernel's name."""

_CALLS = facts.table("ascend_products")
_DATA_TYPES = {0: "float", 2: "__half", 14: "__nv_bfloat16"}
_KERNEL = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
__global__ void {name}(const {input}* left, const {input}* right, {output}* result,
                       int m, int n, int k{scalars}) {{
  int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || column >= m) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += float(left[{left}]) * float(right[{right}]);
  result[row * m + column] = {output}({value});
}}
"""


def gemm_calls(program: Program) -> dict[str, list[Node]]:
    """By the name of the function that makes them."""
    found = {
        function.name: [one for one in function.walk() if _is_gemm(one)]
        for function in program.of("FunctionDecl")
        if function.child("body") and function.flags.isdisjoint(("dependent", "instance"))
    }
    return {name: calls for name, calls in found.items() if calls}


def _is_gemm(node: Node) -> bool:
    return node.kind == "CallExpr" and node.name in _CALLS


def as_kernel(function: str, calls: list[Node]) -> str:
    """Tensors are stored row by row, so cuBLAS's B is the left matrix, and its A the right one."""
    if len(kernels := {_kernel(function, call) for call in calls}) > 1:
        raise WorkbenchError(
            f"{function} makes different GEMM calls; move the one that is to be the operator "
            "into a function of its own, and name that with --kernel"
        )
    return kernels.pop()


def _kernel(function: str, call: Node) -> str:
    arguments, line = call.arguments, call.span and call.span.line
    alpha, a, _, beta, c, fixed = _CALLS[call.name]

    def constant(number: int, what: str) -> int:
        value = arguments[number].value
        if value is None:
            raise WorkbenchError(
                f"an operator needs {what} of the GEMM on line {line} as a constant"
            )
        return value

    types: list[str | None] = [fixed, fixed]
    if not fixed:
        types = [_DATA_TYPES.get(constant(number + 1, "each data type")) for number in (a, c)]
    if None in types:
        raise WorkbenchError(f"the GEMM on line {line} is not of float, half or bfloat16")
    scale, kept = (_factor(arguments[number]) for number in (alpha, beta))
    names = [name for name, value in (("alpha", scale), ("beta", kept)) if value is None]
    value = "sum" if scale == 1 else f"{'alpha' if scale is None else f'float({scale!r})'} * sum"
    old = "float(result[row * m + column])"
    if kept is None:  # As in cuBLAS, a factor of 0 hides a NaN.
        value += f" + (beta == 0 ? 0.0f : beta * {old})"
    elif kept:
        value += f" + float({kept!r}) * {old}"
    return _KERNEL.format(
        name=PREFIX + function,
        input=types[0],
        output=types[1],
        scalars="".join(f", float {name}" for name in names),
        left="i * n + row" if constant(2, "the second operation") else "row * k + i",
        right="column * k + i" if constant(1, "the first operation") else "i * m + column",
        value=value,
    )


def _factor(argument: Node) -> float | None:
    """The value of `&alpha`, where `alpha` is a constant."""
    address = argument.bare
    is_address = address.kind == "UnaryOperator" and address.name == "&"
    return address.children[0].number if is_address else None
