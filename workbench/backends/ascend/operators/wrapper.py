"""An operator's .asc file: its schema, Meta function, kernel and PrivateUse1 wrapper."""

from collections.abc import Iterable, Iterator

from workbench.backends.ascend.convert.emit import KernelWriter, block
from workbench.backends.ascend.convert.expr import FLOATS, GENERIC, Expr, walk
from workbench.backends.ascend.operators.signature import Signature, Tensor

DTYPES = {"f32": "Float", "f16": "Half", "bf16": "BFloat16", "i32": "Int", "u32": "UInt32"}
DTYPES |= {"i16": "Short", "u16": "UInt16", "i8": "Char", "u8": "Byte", "bool": "Bool"}
_INSTANCES = {"Float": "float", "Half": "half", "BFloat16": "bfloat16_t"}
_INCLUDES = """\
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include "torch_npu/csrc/core/npu/NPUStream.h"
#include "torch_npu/csrc/framework/OpCommand.h"
"""
_SIZES = """\
// The kernel sees every tensor as rows of its last dimension.
struct Sizes {
    explicit Sizes(at::IntArrayRef shape, int64_t depth = 0)
        : full(shape.vec()), outer(shape.begin(), shape.end() - !shape.empty()),
          columns(shape.empty() ? 1 : shape.back()), rows(c10::multiply_integers(outer)),
          numel(rows * columns), depth(depth) {}
    std::vector<int64_t> full, outer;
    int64_t columns, rows, numel;
    int64_t depth;  // The inner size of a matrix product.
};
"""
_SHAPES = {"full": "size.full", "rows": "size.outer", "columns": "{size.columns}", "single": "{}"}
_NO_DOUBLE = '"dav-2201 has no double arithmetic; convert the tensor to float32 first"'
_NO_ELEMENT = '"a maximum or a minimum needs at least one element"'
_STARTS = {"add": "0", "max": "-INFINITY", "min": "INFINITY"}
_INTEGER_STARTS = {"add": "0", "max": "INT32_MIN", "min": "INT32_MAX"}


def _scalar_types(scalar: Expr) -> tuple[str, str]:
    """In the schema, and in C++."""
    if scalar.type in FLOATS:
        return "float", "double"
    return ("bool", "bool") if scalar.type == "bool" else ("int", "int64_t")


def schema(name: str, signature: Signature) -> str:
    arguments = [f"Tensor {one.name}" for one in signature.inputs]
    arguments += (f"{_scalar_types(one)[0]} {one.value}" for one in signature.scalars)
    arguments += ["int[] shape"] if signature.takes_shape else []
    results = ", ".join("Tensor" for _ in signature.outputs)
    return f"{name}({', '.join(arguments)}) -> {results if ',' not in results else f'({results})'}"


class Wrapper:
    """`bools` names the arrays of bool, which a plan holds as bytes."""

    def __init__(self, name: str, signature: Signature, bools: set[str]) -> None:
        self._name, self._signature, self._bools = name, signature, bools
        inputs, scalars = signature.inputs, signature.scalars
        parameters = [f"const at::Tensor& {one.name}Input" for one in inputs]
        parameters += (f"{_scalar_types(one)[1]} {one.value}" for one in scalars)
        parameters += ["at::IntArrayRef shape"] if signature.takes_shape else []
        self._parameters = ", ".join(parameters)
        self._arguments = ", ".join(parameter.split()[-1] for parameter in parameters)
        shape = f"{signature.main.name}Input.sizes()" if signature.main else "shape"
        self._sizes = f"const Sizes size({shape});"
        self._shapes = dict(_SHAPES)
        if product := signature.plan.product:
            left, right = product.left, product.right
            rows, depth = (
                f"{left.array}Input.size({axis ^ left.is_transposed})" for axis in (0, 1)
            )
            columns = f"{right.array}Input.size({1 ^ right.is_transposed})"
            self._sizes = f"const Sizes size({{{rows}, {columns}}}, {depth});"
            sides = ("size.depth", "size.columns")[:: -1 if right.is_transposed else 1]
            self._shapes["right"] = f"{{{', '.join(sides)}}}"
        results = ", ".join("at::Tensor" for _ in signature.outputs)
        self._is_tuple = len(signature.outputs) > 1
        self._result = f"std::tuple<{results}>" if self._is_tuple else results

    def source(self, kernel: KernelWriter, origin: str, headers: Iterable[str]) -> str:
        name = self._name
        lines = [
            f"// torch.ops.ascend_ops.{name}, from {origin}.",
            _INCLUDES,
            *(f'#include "{header}"' for header in headers),
            "",
            f"namespace ascend_ops::{name}_op {{",
            "",
            *block(
                "TORCH_LIBRARY_FRAGMENT(EXTENSION_MODULE_NAME, m)",
                [f'm.def("{schema(name, self._signature)}");'],
            ),
            "",
            _SIZES,
            "// Checks the arguments, and makes the result without computing it.",
            *block(f"{self._result} {name}_meta({self._parameters})", self._meta()),
            "",
            *block(
                "TORCH_LIBRARY_IMPL(EXTENSION_MODULE_NAME, Meta, m)",
                [f'm.impl("{name}", {name}_meta);'],
            ),
            "",
            *kernel.lines,
            "",
            *block(f"{self._result} {name}_npu({self._parameters})", self._npu(kernel)),
            "",
            *block(
                "TORCH_LIBRARY_IMPL(EXTENSION_MODULE_NAME, PrivateUse1, m)",
                [f'm.impl("{name}", {name}_npu);'],
            ),
            "",
            f"}}  // namespace ascend_ops::{name}_op",
        ]
        return "\n".join(lines) + "\n"

    def _dtype(self, tensor: Tensor) -> str:
        generic = self._signature.generic
        if generic and (tensor.type == GENERIC or (tensor.atomic and tensor.type == "f32")):
            return "dtype"
        return f"at::k{DTYPES['bool' if tensor.name in self._bools else tensor.type]}"

    def _check(self, condition: str, *message: str) -> str:
        return f'TORCH_CHECK({condition}, "{self._name}: ", {", ".join(message)});'

    def _meta(self) -> list[str]:
        signature = self._signature
        factors = [one.name for one in signature.inputs if one.shape in ("left", "right")]
        lines = [
            self._check(f"{name}Input.dim() == 2", f'"{name} must be a matrix"') for name in factors
        ]
        lines.append(self._sizes)
        if factors:
            lines.append(self._check("size.depth > 0", '"the inner size must be at least 1"'))
        for size, other in signature.equal_sizes:
            words = f'"the kernel was written for {size.value} = {other.value}"'.replace(
                "size.", ""
            )
            lines.append(self._check(f"{size.value} == {other.value}", words))
        if generic := signature.generic:
            is_known = " || ".join(f"dtype == at::k{one}" for one in _INSTANCES)
            wanted = f'"{generic.name} must be float32, float16 or bfloat16, not "'
            lines += [
                f"const auto dtype = {generic.name}Input.scalar_type();",
                self._check("dtype != at::kDouble", _NO_DOUBLE),
                self._check(is_known, wanted, "dtype"),
            ]
        for one in signature.inputs:
            lines += self._input_checks(one)
        nodes = walk(*signature.plan.expressions)
        if any(one.op == "reduce" and one.value != "add" for one in nodes):
            is_whole = any(one.shape == "single" for one in signature.outputs)
            lines.append(self._check(f"size.{'numel' if is_whole else 'columns'} > 0", _NO_ELEMENT))
        options = f"{signature.inputs[0].name}Input.options()"
        results = [
            f"at::empty({_SHAPES[one.shape]}, {options}.dtype({self._dtype(one)}))"
            for one in signature.outputs
        ]
        return [*lines, f"return {self._joined(results)};"]

    def _input_checks(self, one: Tensor) -> Iterator[str]:
        signature, name = self._signature, one.name

        def must_be(member: str, what: str, wanted: str) -> str:
            actual = f"{name}Input.{member}()"
            words = f'"{name} must {what} "', wanted, '", not "', actual
            return self._check(f"{actual} == {wanted}", *words)

        if one != signature.generic:
            yield must_be("scalar_type", "be", self._dtype(one))
        if one != signature.inputs[0]:
            yield must_be("device", "be on", f"{signature.inputs[0].name}Input.device()")
        if one.shape == "single":
            yield must_be("numel", "have a length of", "1")
        elif one.shape != "left" and (one != signature.main or signature.plan.product):
            shape = self._shapes[one.shape]
            shape = shape if one.shape == "right" else shape.strip("{}")
            yield must_be("sizes", "have shape", f"at::IntArrayRef({shape})")

    def _joined(self, results: list[str]) -> str:
        return f"{{{', '.join(results)}}}" if self._is_tuple else results[0]

    def _npu(self, kernel: KernelWriter) -> list[str]:
        signature, name = self._signature, self._name
        lines = [
            f"const c10::OptionalDeviceGuard guard({signature.inputs[0].name}Input.device());",
            f"const auto results = {name}_meta({self._arguments});",
            self._sizes,
        ]
        if generic := signature.generic:
            lines.append(f"const auto dtype = {generic.name}Input.scalar_type();")
        lines += self._tensors()
        results = [
            f"{one.name}Tensor{'.to(dtype)' if self._is_widened(one) else ''}"
            for one in signature.outputs
        ]
        done = f"return {self._joined(results)};"
        shapes = {one.shape for one in signature.outputs if not one.atomic}
        if "single" not in shapes:
            lines.append(f"if (size.{'rows' if 'rows' in shapes else 'numel'} == 0) {done}")
        if signature.plan.product:
            room = "ascend_compat::WorkspaceBytes(sizeof(float) * size.numel)"
            options = f"{signature.inputs[0].name}Input.options().dtype(at::kByte)"
            lines.append(f"const at::Tensor workspace = at::empty({{{room}}}, {options});")
        head = f'at_npu::native::OpCommand::RunOpApi("{name}", [=]() -> int'
        return [
            *lines,
            "const aclrtStream stream = c10_npu::getCurrentNPUStream().stream(false);",
            *block(head, [*self._launch(kernel), "return 0;"], "});"),
            done,
        ]

    def _is_widened(self, output: Tensor) -> bool:
        """The cores combine their results in float."""
        return bool(output.atomic) and self._dtype(output) == "dtype"

    def _tensors(self) -> Iterator[str]:
        """Contiguous ones. A kernel that works in place gets a copy of its input."""
        outputs = self._signature.outputs
        for number, one in enumerate(outputs):
            result = f"std::get<{number}>(results)" if self._is_tuple else "results"
            result += ".to(at::kFloat)" if self._is_widened(one) else ""
            yield f"const at::Tensor {one.name}Tensor = {result};"
            if one.atomic:
                starts = _STARTS if one.type == "f32" else _INTEGER_STARTS
                yield f"{one.name}Tensor.fill_({starts[one.atomic]});"
        for one in self._signature.inputs:
            if any(output.name == one.name for output in outputs):
                yield f"{one.name}Tensor.copy_({one.name}Input);"
            else:
                yield f"const at::Tensor {one.name}Tensor = {one.name}Input.contiguous();"

    def _launch(self, kernel: KernelWriter) -> Iterator[str]:
        tensors = (*self._signature.inputs, *self._signature.outputs)
        for array in dict.fromkeys(one.name for one in tensors):
            yield f"void* {array} = {array}Tensor.data_ptr();"
        yield from kernel.tiling()
        if not self._signature.generic:
            yield from kernel.launch()
            return
        for dtype, type_ in _INSTANCES.items():
            yield from block(f"if (dtype == at::k{dtype})", kernel.launch(type_))
