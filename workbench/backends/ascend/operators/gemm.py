"""A call of cuBLAS's GEMM, as the CUDA kernel that computes the same."""

from collections.abc import Iterator

from clang.cindex import Cursor, CursorKind

from workbench.analysis.tree import Tree
from workbench.backends.ascend import cursors
from workbench.backends.ascend.convert.evaluate import without_casts
from workbench.errors import WorkbenchError

PREFIX = "gemm_in_"
"""Before the name of the function that makes the call, in the kernel's name."""

# The places of alpha, A, B, beta and C among the arguments.
_PLAIN = (6, 7, 9, 11, 12)
_CALLS = {"cublasSgemm_v2": _PLAIN, "cublasHgemm": _PLAIN, "cublasGemmEx": (6, 7, 10, 13, 14)}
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


def gemm_calls(tree: Tree) -> dict[str, list[Cursor]]:
    """By the name of the function that makes them."""
    functions = (one for one in _functions(tree.declarations()) if one.is_definition())
    found = {
        function.spelling: [one for one in function.walk_preorder() if _is_gemm(one)]
        for function in functions
    }
    return {name: calls for name, calls in found.items() if calls}


def _functions(declarations: list[Cursor]) -> Iterator[Cursor]:
    for one in declarations:
        if one.kind == CursorKind.FUNCTION_DECL:
            yield one
        elif one.kind in (CursorKind.NAMESPACE, CursorKind.LINKAGE_SPEC):
            yield from _functions(list(one.get_children()))


def _is_gemm(cursor: Cursor) -> bool:
    return cursor.kind == CursorKind.CALL_EXPR and cursor.spelling in _CALLS


def as_kernel(function: str, calls: list[Cursor]) -> str:
    """Tensors are stored row by row, so cuBLAS's B is the left matrix, and its A the right one."""
    if len(kernels := {_kernel(function, call) for call in calls}) > 1:
        raise WorkbenchError(
            f"{function} makes different GEMM calls; move the one that is to be the operator "
            "into a function of its own, and name that with --kernel"
        )
    return kernels.pop()


def _kernel(function: str, call: Cursor) -> str:
    arguments = list(call.get_arguments())
    alpha, a, _, beta, c = _CALLS[call.spelling]

    def constant(number: int, what: str) -> int:
        value = cursors.evaluate(arguments[number])
        if not isinstance(value, int):
            raise WorkbenchError(
                f"an operator needs {what} of the GEMM on line {call.location.line} as a constant"
            )
        return value

    types: list[str | None] = ["float" if "Sgemm" in call.spelling else "__half"] * 2
    if call.spelling == "cublasGemmEx":
        types = [_DATA_TYPES.get(constant(number + 1, "each data type")) for number in (a, c)]
    if None in types:
        raise WorkbenchError(
            f"the GEMM on line {call.location.line} is not of float, half or bfloat16"
        )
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


def _factor(argument: Cursor) -> float | None:
    """The value of `&alpha`, where `alpha` is a constant."""
    address = without_casts(argument)
    if address.kind != CursorKind.UNARY_OPERATOR or cursors.unary_operator(address) != "&":
        return None
    variable = without_casts(cursors.operands(address)[0]).referenced
    if (
        variable is None
        or variable.kind != CursorKind.VAR_DECL
        or not variable.type.is_const_qualified()
    ):
        return None
    return cursors.evaluate(variable)
