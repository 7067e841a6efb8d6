"""An operator's test, with what the CUDA kernel computes written in plain PyTorch."""

import math
import re

from workbench.backends.ascend.convert.expr import FLOATS, GENERIC, Expr, is_integer, walk
from workbench.backends.ascend.convert.plan import ROW
from workbench.backends.ascend.convert.product import PRODUCT, Product
from workbench.backends.ascend.convert.ranges import ELEMENT
from workbench.backends.ascend.operators.products import COLUMNS, DEPTH, NUMEL, ROWS
from workbench.backends.ascend.operators.signature import Signature, Tensor

_DTYPES = {"f32": "float32", "f16": "float16", "bf16": "bfloat16", "bool": "bool", "u8": "uint8"}
_DTYPES |= {"i8": "int8", "i16": "int16", "u16": "uint16", "i32": "int32", "u32": "uint32"}
_DTYPES |= {"i64": "int64", "u64": "int64"}
_FUNCTIONS = {"max": "fmax", "min": "fmin", "rint": "round", "mod": "fmod", "select": "where"}
_FUNCTIONS |= {"shl": "bitwise_left_shift", "shr": "bitwise_right_shift"}
_FUNCTIONS |= {op: f"bitwise_{op}" for op in ("and", "or", "xor", "not")}
_REDUCTIONS = {"add": "sum", "max": "amax", "min": "amin"}
_SHAPES = {"full": "shape", "rows": "shape[:-1]", "columns": "shape[-1:]", "single": "()"}
_SIZES = {
    NUMEL: "math.prod(shape)",
    ROWS: "math.prod(shape[:-1])",
    DEPTH: "depth",
    COLUMNS: "shape[-1]",
}
_ANY_SHAPES = [(1,), (7,), (3, 257), (2, 5, 1000), (100_003,)]
_PRODUCT_SIZES = [(1, 1, 1), (7, 3, 19), (65, 257, 40), (130, 33, 1000)]

_TEST = '''\
import math

import pytest
import torch


def expected({parameters}):
    """What the CUDA kernel computes."""
{reference}


def sample(shape, dtype):
    values = torch.randint(-64, 64, shape)
    if dtype.is_floating_point:
        return (values / 16).to(dtype)
    return values > 0 if dtype == torch.bool else values.to(dtype)


def test_operator_exists(device):
    assert hasattr(torch.ops.ascend_ops, "{name}")


@pytest.mark.parametrize("dtype", [{dtypes}])
@pytest.mark.parametrize("shape", {shapes})
def test_matches_the_cpu(device, shape, dtype):
    torch.manual_seed(0){depth}
    tensors = [{tensors}]
    scalars = [{scalars}]
    results = torch.ops.ascend_ops.{name}(*(one.to(device) for one in tensors), *scalars{shape})
    results = results if isinstance(results, tuple) else (results,)
    for result, wanted in zip(results, expected(*tensors, *scalars, shape, dtype)):
        tolerance = 1e-4 if result.dtype == torch.float32 else 1e-2 * result.is_floating_point()
        wanted = wanted.to(result.dtype).reshape(result.shape)
        torch.testing.assert_close(
            result.cpu(), wanted, rtol=tolerance, atol=tolerance, equal_nan=True
        )
'''


def operator_test(name: str, signature: Signature, bools: set[str]) -> str:
    shapes, product = dict(_SHAPES), signature.plan.product
    if product:
        shapes["left"] = "(depth, shape[0])" if product.left.is_transposed else "(shape[0], depth)"
        shapes["right"] = (
            "(shape[1], depth)" if product.right.is_transposed else "(depth, shape[1])"
        )
    tensors = (
        f"sample({shapes[one.shape]}, {_dtype('bool' if one.name in bools else one.type)})"
        for one in signature.inputs
    )
    scalars = (
        "True" if one.type == "bool" else "0.75" if one.type in FLOATS else "3"
        for one in signature.scalars
    )
    names = [*(one.name for one in signature.inputs), *(one.value for one in signature.scalars)]
    return _TEST.format(
        name=name,
        parameters=", ".join([*(f"{one}_" for one in names), "shape", "dtype"]),
        reference="\n".join(f"    {line}" for line in _reference(signature)),
        dtypes="torch.float32, torch.float16, torch.bfloat16" if signature.generic else "None",
        tensors=", ".join(tensors),
        scalars=", ".join(scalars),
        shape=", shape" if signature.takes_shape else "",
        shapes=_product_sizes(signature) if product else _ANY_SHAPES,
        depth="\n    shape, depth = shape[:2], shape[2]" if product else "",
    )


def _product_sizes(signature: Signature) -> list[tuple[int, ...]]:
    """Rows, columns and depth, with those equal that the kernel takes to be."""
    found = []
    for numbers in _PRODUCT_SIZES:
        sizes = dict(zip((ROWS, COLUMNS, DEPTH), numbers, strict=True))
        if all(one.shape != "right" for one in signature.inputs):
            sizes[COLUMNS] = sizes[ROWS]
        for size, other in signature.equal_sizes * 2:
            sizes[size] = sizes.get(other, other.value)
        found.append(tuple(sizes.values()))
    return list(dict.fromkeys(found))


def _factors(product: Product) -> list[str]:
    return [
        f"{one.array}_.float(){'.T' * one.is_transposed}" for one in (product.left, product.right)
    ]


def _dtype(type_: str) -> str:
    return "dtype" if type_ == GENERIC else f"torch.{_DTYPES[type_]}"


def _reference(signature: Signature) -> list[str]:
    stores = {store.array: store for one in signature.plan.passes for store in one.stores}
    values = [stores[one.name].value for one in signature.outputs]
    tensors = {one.name: one for one in signature.inputs}
    has_rows = any(ROW in one.variables for one in signature.plan.expressions)
    nodes = list(walk(*values, stop=lambda one: one.op == "load"))
    names = {one: f"v{number}" for number, one in enumerate(nodes)}
    lines = [
        f"{names[one]} = {_step(one, [names.get(arg, '') for arg in one.args], tensors, has_rows)}"
        for one in nodes
    ]
    if product := signature.plan.product:
        left, right = _factors(product)
        lines[:0] = f"product = {left} @ {right}", f"depth = {left}.shape[1]"
    results = (
        f"{names[value]}{'.expand(shape)' if one.shape == 'full' else ''}"
        for one, value in zip(signature.outputs, values, strict=True)
    )
    return _without_unused([*lines, f"return [{', '.join(results)}]"])


def _without_unused(lines: list[str]) -> list[str]:
    kept = lines[-1:]
    for line in reversed(lines[:-1]):
        if any(re.search(rf"\b{line.split()[0]}\b", later) for later in kept):
            kept.insert(0, line)
    return kept


def _step(expr: Expr, args: list[str], tensors: dict[str, Tensor], has_rows: bool) -> str:
    op, dtype = expr.op, _dtype(expr.type)
    if op in ("const", "param"):
        value = _SIZES.get(expr) or (f"{expr.value}_" if op == "param" else _number(expr.value))
        return f"torch.tensor({value}, dtype={dtype})"
    if expr is ELEMENT:
        return (
            "torch.arange(shape[-1])"
            if has_rows
            else "torch.arange(math.prod(shape)).reshape(shape)"
        )
    if expr is ROW:
        return "torch.arange(math.prod(shape[:-1])).reshape(*shape[:-1], 1)"
    if op == "load" and expr.value == PRODUCT:
        return "product"
    if op == "load":
        shape, is_first = tensors[expr.value].shape, ELEMENT not in expr.variables
        first = "[..., :1]" if has_rows else ".flatten()[0]"
        return (
            f"{expr.value}_"
            + ("[..., None]" if shape == "rows" else first if shape == "full" and is_first else "")
            + f".to({dtype})"
        )
    if op == "reduce":
        elements = (
            f"{args[3]}.expand(shape){'' if has_rows else '.flatten()'}[..., int({args[1]}):]"
        )
        empty = (
            f" if {elements}.numel() else torch.tensor({'-' * (expr.value == 'max')}math.inf)"
            if expr.value != "add"
            else ""
        )
        return f"({elements}.{_REDUCTIONS[expr.value]}(-1, keepdim=True){empty}).to({dtype})"
    if op in ("cast", "bits"):
        return f"{args[0]}.{'to' if op == 'cast' else 'view'}({dtype})"
    rounding = ', rounding_mode="trunc"' if op == "div" and is_integer(expr.type) else ""
    return f"torch.{_FUNCTIONS.get(op, op)}({', '.join(args)}{rounding})"


def _number(value: float) -> str:
    return repr(value) if math.isfinite(value) else f'float("{value}")'
