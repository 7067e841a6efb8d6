"""Write an operator, and the project around it."""

import keyword
import re
from dataclasses import dataclass
from pathlib import Path

from workbench.backends.ascend.convert.conversion import (
    KERNEL_RULE,
    caveats,
    cuda_unit,
    parse_errors,
    refusal_report,
    support_headers,
    with_free_names,
    write_kernel,
)
from workbench.backends.ascend.convert.expr import Refusal
from workbench.backends.ascend.convert.host import free_name
from workbench.backends.ascend.convert.kernels import Instance, Kernel, find_kernels
from workbench.backends.ascend.convert.recognise import deep_recursion, recognise
from workbench.backends.ascend.convert.state import pointee
from workbench.backends.ascend.operators import gemm
from workbench.backends.ascend.operators.autograd import autograd_module
from workbench.backends.ascend.operators.reference import operator_test
from workbench.backends.ascend.operators.signature import Signature, signature_of
from workbench.backends.ascend.operators.wrapper import Wrapper, schema
from workbench.convert import write_files
from workbench.convert.engine import limits
from workbench.convert.rule import Report
from workbench.errors import WorkbenchError, unknown_name
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.diagnostics import CompileError

_TEMPLATE = Path(__file__).parent / "template"
_BUILD_FILE = """\
ascend_ops_add_current_op(operator_target)
target_link_libraries(${operator_target} PUBLIC platform tiling_api)
"""


@dataclass(frozen=True)
class Operators:
    """What was written."""

    schemas: tuple[str, ...]
    files: tuple[Path, ...]
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class _Operator:
    name: str
    signature: Signature
    files: dict[str, str]
    findings: list[Finding]


def write_operator(
    source: Path,
    output: Path,
    target: Target,
    settings: Settings,
    *,
    kernel: str | None = None,
    gradient: str | None = None,
    name: str | None = None,
    overwrite: bool = False,
) -> Operators:
    """Raises `CompileError` for a kernel that does not convert."""
    with limits(source), deep_recursion():
        kernels = _kernels(source, settings, kernel)
        others = [one for one in kernels if one != gradient]
        if not kernel and len(others) != 1:
            raise WorkbenchError(
                f"name one of the kernels of {source} with --kernel: {', '.join(others)}"
                if others
                else f"{source} has no kernel"
            )
        kernel = kernel or others[0]
        is_gemm = kernels.get(kernel) and kernels[kernel].function.name.text != kernel
        name = name or ("gemm" if is_gemm and kernel == "main" else None)
        name = name or re.sub(r"_?[kK]ernel$", "", kernel) or kernel
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or keyword.iskeyword(name):
            raise WorkbenchError(
                f"'{name}' cannot name an operator; give an identifier with --name"
            )
        operators = []
        for chosen, called in ((kernel, name), (gradient, f"{name}_backward")):
            if chosen and chosen not in kernels:
                raise unknown_name("kernel", chosen, kernels)
            if chosen:
                operators.append(_operator(kernels[chosen], called, target))
    files = {path: text for one in operators for path, text in one.files.items()}
    if gradient:
        forward, backward = operators
        files[f"ascend_ops/autograd/{name}.py"] = autograd_module(
            name, forward.signature, backward.name, backward.signature
        )
    for path in sorted(_TEMPLATE.rglob("*.in")):  # A project that is there keeps its own.
        relative = path.relative_to(_TEMPLATE).as_posix().removesuffix(".in")
        if not (output / relative).exists():
            files[relative] = path.read_text()
    write_files(output, {path: text.encode() for path, text in files.items()}, overwrite=overwrite)
    return Operators(
        tuple(schema(one.name, one.signature) for one in operators),
        tuple(output / path for path in files),
        tuple(found for one in operators for found in one.findings),
    )


def _kernels(source: Path, settings: Settings, wanted: str | None) -> dict[str, Kernel]:
    """A template is read as it is for float, and serves half and bfloat16 from that.

    A function that calls a GEMM of cuBLAS counts as a kernel, if it is wanted or there is no other.
    """
    unit = cuda_unit(source, settings)
    if errors := parse_errors(unit):
        raise CompileError([_finding(one, "compile") for one in errors])
    kernels = find_kernels(unit)
    added = "".join(
        gemm.as_kernel(function, calls)
        for function, calls in gemm.gemm_calls(unit.program).items()
        if function == wanted or not (wanted or kernels)
    )
    if templates := [
        one.function.name.text for one in kernels if one.is_template and not _for_float(one)
    ]:
        uses = "".join(f"(void)&{name}<float>; " for name in templates)
        added += f"\nvoid instantiate_for_float() {{ {uses}}}\n"
    if added:
        unit = cuda_unit(source, settings, unit.main.text + added)
        kernels = find_kernels(unit)
    for one in kernels:
        one.instances = _for_float(one) or one.instances
    return {one.function.name.text.removeprefix(gemm.PREFIX): one for one in kernels}


def _for_float(kernel: Kernel) -> list[Instance]:
    return [one for one in kernel.instances if "float" in one.template_arguments]


def _operator(kernel: Kernel, name: str, target: Target) -> _Operator:
    token, places = kernel.function.name, {}
    try:
        if not kernel.instances:
            raise Refusal(
                "template parameters other than one element type, and no launch that gives them"
            )
        instance = kernel.instances[0]
        found = recognise(instance.function, instance.known_sizes[:1], instance.known_shapes)
        places = found.places
        types = {free_name(one.name): one.type for one in instance.function.parameters}
        signature = signature_of(with_free_names(found.plan), list(types))
        if not signature.inputs:
            raise Refusal("no array to read, so no tensor to take its device and type from")
        writer = write_kernel(found, signature.plan, name, target)
    except Refusal as refusal:
        refusal.place = refusal.place or places.get(refusal.array or "")
        raise CompileError([_finding(refusal_report(refusal, token))]) from None
    bools = {array for array, type_ in types.items() if pointee(type_).kind == "bool"}
    folder = f"csrc/{name}/{target.name}"
    headers = support_headers(cube=bool(signature.plan.product))
    caller = token.text.removeprefix(gemm.PREFIX)
    origin = f"the CUDA kernel {caller}" if caller == token.text else f"the GEMM call in {caller}"
    files = {
        f"{folder}/{name}.asc": Wrapper(name, signature, bools).source(writer, origin, headers),
        f"{folder}/CMakeLists.txt": _BUILD_FILE,
        **{f"{folder}/{path}": text for path, text in headers.items()},
        f"tests/{name}/test_{name}.py": operator_test(name, signature, bools),
    }
    return _Operator(
        name, signature, files, [_finding(one) for one in caveats(found, writer, token)]
    )


def _finding(found: Report, rule: str = KERNEL_RULE) -> Finding:
    file = found.span.file
    return Finding(
        str(file.path), *file.position(found.span.start), rule, found.severity, found.message
    )
