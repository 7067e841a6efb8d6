"""An operator's .asc file: its schema, Meta function, kernel and PrivateUse1 wrapper."""

from workbench.ascend.convert.emit import KernelWriter, block
from workbench.ascend.convert.expr import FLOATS, GENERIC, Expr, walk
from workbench.ascend.operators.signature import Signature, Tensor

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

#include "ascend_compat/host.h"
#include "ascend_compat/kernel.h"
"""
_SIZES = """\
// The kernel sees every tensor as rows of its last dimension.
struct Sizes {
    explicit Sizes(at::IntArrayRef shape)
        : full(shape.vec()), outer(shape.begin(), shape.end() - !shape.empty()),
          columns(shape.empty() ? 1 : shape.back()), rows(c10::multiply_integers(outer)),
          numel(rows * columns) {}
    std::vector<int64_t> full, outer;
    int64_t columns, rows, numel;
};
"""
_SHAPES = {"full": "size.full", "rows": "size.outer", "columns": "{size.columns}", "single": "{}"}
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
    arguments += [] if signature.main else ["int[] shape"]
    results = ", ".join("Tensor" for _ in signature.outputs)
    return f"{name}({', '.join(arguments)}) -> {results if ',' not in results else f'({results})'}"


class Wrapper:
    """`bools` names the arrays of bool, which a plan holds as bytes."""

    def __init__(self, name: str, signature: Signature, bools: set[str]) -> None:
        self._name, self._signature, self._bools = name, signature, bools
        inputs, scalars = signature.inputs, signature.scalars
        parameters = [f"const at::Tensor& {one.name}Input" for one in inputs]
        parameters += (f"{_scalar_types(one)[1]} {one.value}" for one in scalars)
        parameters += [] if signature.main else ["at::IntArrayRef shape"]
        self._parameters = ", ".join(parameters)
        self._arguments = ", ".join(parameter.split()[-1] for parameter in parameters)
        self._sizes = f"const Sizes size({f'{signature.main.name}Input.sizes()' if signature.main else 'shape'});"
        results = ", ".join("at::Tensor" for _ in signature.outputs)
        self._is_tuple = len(signature.outputs) > 1
        self._result = f"std::tuple<{results}>" if self._is_tuple else results

    def source(self, kernel: KernelWriter, origin: str) -> str:
        name = self._name
        lines = [
            f"// torch.ops.ascend_ops.{name}, from the CUDA kernel {origin}.",
            _INCLUDES,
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
        signature, lines = self._signature, [self._sizes]
        first = f"{signature.inputs[0].name}Input"
        if generic := signature.generic:
            lines += [
                f"const auto dtype = {generic.name}Input.scalar_type();",
                self._check(
                    "dtype != at::kDouble",
                    '"dav-2201 has no double arithmetic; convert to float32 first"',
                ),
                self._check(
                    " || ".join(f"dtype == at::k{one}" for one in _INSTANCES),
                    f'"{generic.name} must be float32, float16 or bfloat16, not "',
                    "dtype",
                ),
            ]
        for one in signature.inputs:
            tensor, dtype = f"{one.name}Input", self._dtype(one)
            if one != generic:
                lines.append(
                    self._check(
                        f"{tensor}.scalar_type() == {dtype}",
                        f'"{one.name} must be "',
                        dtype,
                        '", not "',
                        f"{tensor}.scalar_type()",
                    )
                )
            if tensor != first:
                lines.append(
                    self._check(
                        f"{tensor}.device() == {first}.device()",
                        f'"{one.name} is on another device"',
                    )
                )
            if one.shape == "single":
                lines.append(
                    self._check(f"{tensor}.numel() == 1", f'"{one.name} must have one element"')
                )
            elif one != signature.main:
                shape = (
                    "at::IntArrayRef(size.columns)"
                    if one.shape == "columns"
                    else f"at::IntArrayRef({_SHAPES[one.shape]})"
                )
                lines.append(
                    self._check(
                        f"{tensor}.sizes() == {shape}",
                        f'"{one.name} must have shape "',
                        shape,
                        '", not "',
                        f"{tensor}.sizes()",
                    )
                )
        if any(
            one.op == "reduce" and one.value != "add" for one in walk(*signature.plan.expressions)
        ):
            is_whole = any(one.shape == "single" for one in signature.outputs)
            lines.append(
                self._check(
                    "size.numel > 0" if is_whole else "size.columns > 0",
                    '"a maximum or minimum needs at least one element"',
                )
            )
        results = [
            f"at::empty({_SHAPES[one.shape]}, {first}.options().dtype({self._dtype(one)}))"
            for one in signature.outputs
        ]
        return [*lines, f"return {self._joined(results)};"]

    def _joined(self, results: list[str]) -> str:
        return f"{{{', '.join(results)}}}" if self._is_tuple else results[0]

    def _npu(self, kernel: KernelWriter) -> list[str]:
        signature, name = self._signature, self._name
        written = {one.name for one in signature.outputs}
        lines = [
            f"const c10::OptionalDeviceGuard deviceGuard({signature.inputs[0].name}Input.device());",
            f"const auto results = {name}_meta({self._arguments});",
            self._sizes,
        ]
        if generic := signature.generic:
            lines.append(f"const auto dtype = {generic.name}Input.scalar_type();")
        results = []
        for number, one in enumerate(signature.outputs):
            result = f"std::get<{number}>(results)" if self._is_tuple else "results"
            is_widened = one.atomic and self._dtype(one) == "dtype"
            lines.append(
                f"const at::Tensor {one.name}Tensor = {result}{'.to(at::kFloat)' if is_widened else ''};"
            )
            results.append(f"{one.name}Tensor{'.to(dtype)' if is_widened else ''}")
            if one.atomic:
                lines.append(
                    f"{one.name}Tensor.fill_({(_STARTS if one.type == 'f32' else _INTEGER_STARTS)[one.atomic]});"
                )
        for one in signature.inputs:
            is_updated = (
                one.name in written
            )  # The kernel works in place, and the operator on a copy.
            lines.append(
                f"{one.name}Tensor.copy_({one.name}Input);"
                if is_updated
                else f"const at::Tensor {one.name}Tensor = {one.name}Input.contiguous();"
            )
        is_empty = (
            "size.rows == 0"
            if any(one.shape == "rows" for one in signature.outputs)
            else "size.numel == 0"
        )
        if not any(one.shape == "single" and not one.atomic for one in signature.outputs):
            lines.append(f"if ({is_empty}) return {self._joined(results)};")
        arrays = dict.fromkeys(one.name for one in (*signature.inputs, *signature.outputs))
        body = [f"void* {array} = {array}Tensor.data_ptr();" for array in arrays]
        if generic:
            body += kernel.tiling()
            body += (
                f"if (dtype == at::k{dtype}) {kernel.launch(f'<{type_}>')}"
                for dtype, type_ in _INSTANCES.items()
            )
        else:
            body += (*kernel.tiling(), kernel.launch())
        return [
            *lines,
            "const aclrtStream stream = c10_npu::getCurrentNPUStream().stream(false);",
            *block(
                f'at_npu::native::OpCommand::RunOpApi("{name}", [=]() -> int',
                [*body, "return 0;"],
                "});",
            ),
            f"return {self._joined(results)};",
        ]
