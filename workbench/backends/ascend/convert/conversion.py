"""Convert a CUDA file to Ascend C."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from workbench.backends.ascend.convert import host
from workbench.backends.ascend.convert.emit import KernelWriter, block
from workbench.backends.ascend.convert.expr import Expr, Refusal, node, transform
from workbench.backends.ascend.convert.kernels import Instance, Kernel, find_kernels
from workbench.backends.ascend.convert.matmul.emit import MatmulWriter
from workbench.backends.ascend.convert.plan import Plan
from workbench.backends.ascend.convert.recognise import Recognised, deep_recursion, recognise
from workbench.convert import Conversion, ConvertedFile, edits
from workbench.convert.collect import edit_id
from workbench.convert.engine import limits
from workbench.convert.rule import Change, Replacement, Report, before, replace, report
from workbench.convert.unit import Unit
from workbench.errors import WorkbenchError
from workbench.findings import Finding, Severity, has_errors
from workbench.settings import Settings
from workbench.source.includes import find_sources
from workbench.source.silencing import is_silenced
from workbench.source.syntax import call_at, functions
from workbench.source.tokens import SourceFile, Span, Where, span
from workbench.targets import Target

KERNEL_RULE, HOST_RULE = "ascend-kernel", "ascend-host"
PROJECT_FILE = "CMakeLists.txt"

_INCLUDE_DIR = Path(__file__).parent / "include"
_CAVEATS: dict[str, tuple[Severity, str]] = {
    "OneByOne": (
        "warning",
        "the vector unit has no integer division, and no shift by a tensor; the port does them on "
        "the scalar unit, one element at a time, which is exact but slow",
    ),
    "Sqrt": ("note", "the device's Sqrt is documented only for values above 0"),
    "Sin": ("note", "the device's Sin is documented only for values within 65504 of 0"),
}

Result = tuple[str, Change | Report]


def support_headers(*, cube: bool = False, blas: bool = False) -> dict[str, str]:
    """Those that a port needs, in the order in which it includes them."""
    names = ["host", "kernel", *["matmul"] * (cube or blas), *["blas"] * blas]
    paths = (f"ascend_compat/{name}.h" for name in names)
    return {path: (_INCLUDE_DIR / path).read_text() for path in paths}


def cuda_unit(path: Path, settings: Settings, text: str | None = None) -> Unit:
    unit = Unit(find_sources(path, text, settings, None), settings)
    if unit.language != "cuda" or unit.main.suffix == ".asc":
        raise WorkbenchError(f"{path} is not CUDA, and only CUDA converts to Ascend C")
    return unit


def convert(
    path: Path, target: Target, settings: Settings, *, text: str | None = None
) -> Conversion:
    """`text` stands in for the file's content."""
    with limits(path), deep_recursion():
        unit = cuda_unit(path, settings, text)
        headers, results = _port(unit, target)
    files, findings = [], []
    for file in unit.files:
        converted, found = _applied(unit, file, results)
        files.append(converted)
        findings += found
    if has_errors(findings):
        files[0], _ = _applied(unit, unit.main, [_refusal_mark(unit.main, findings), *results])
    project = (Path(__file__).parent / f"{PROJECT_FILE}.in").read_text()
    return Conversion(tuple(files), {**headers, PROJECT_FILE: project}, tuple(findings))


def parse_errors(unit: Unit) -> list[Report]:
    found = [(one.users_place, one.message) for one in unit.program.errors]
    found += [(None, unit.program.failure)] if unit.program.failure else []
    return [
        report(place or Span(unit.main, 0, 0), "error", f"the CUDA does not parse: {message}")
        for place, message in found
    ]


def _refusal_mark(main: SourceFile, findings: list[Finding]) -> Result:
    """The rest is written, for whoever finishes it by hand, but it must not pass for a port."""
    errors = (found for found in findings if found.severity == "error")
    places = dict.fromkeys(f"{Path(found.path).name}:{found.line}" for found in errors)
    message = f"Not a working port: the conversion was refused at {', '.join(places)}"
    reason = "Part of this file is still CUDA. Remove this line once that is rewritten."
    line = f"#error {json.dumps(message)}\n"
    return KERNEL_RULE, replace(Span(main, 0, 0), line, reason=reason, priority=10)


def _with_line_ends(change: Change, newline: str) -> Change:
    def parts(one: Replacement) -> Iterator[str | Span]:
        return (
            part.replace("\n", newline) if isinstance(part, str) else part for part in one.parts
        )

    replacements = tuple(Replacement(one.span, tuple(parts(one))) for one in change.replacements)
    return Change(replacements, change.reason, priority=change.priority)


def _applied(
    unit: Unit, file: SourceFile, results: list[Result]
) -> tuple[ConvertedFile, list[Finding]]:
    proposals = [
        edits.Proposal(
            edit_id(file.path.name, f"{rule} {number}"), rule, _with_line_ends(change, file.newline)
        )
        for number, (rule, change) in enumerate(results)
        if isinstance(change, Change) and change.replacements[0].span.file is file
    ]
    applied = edits.apply_changes(file, proposals)
    findings = set()
    for rule, found in results:
        if isinstance(found, Report) and found.span.file is file:
            line, column = file.position(found.span.start)
            is_gone = found.unless_edited and any(
                one.contains(found.span) for one in applied.replaced
            )
            if not is_gone and (found.severity == "error" or not is_silenced(file, line, rule)):
                findings.add(
                    Finding(str(file.path), line, column, rule, found.severity, found.message)
                )
    name = f"{file.path.stem}.asc" if file is unit.main else unit.sources.output_names[file]
    converted = ConvertedFile(
        *(str(file.path), name, file.text, applied.text, tuple(applied.edits)),
        line_map=edits.line_map(file, applied),
        encoding=file.form.encoding,
        bom=file.form.bom,
    )
    return converted, sorted(findings)


def _port(unit: Unit, target: Target) -> tuple[dict[str, str], list[Result]]:
    """The support headers, and the edits and findings."""
    main = unit.main
    first = before(main.tokens[0] if main.tokens else main.end)
    errors = parse_errors(unit)[:5]
    results: list[Result] = [("compile", error) for error in errors]
    writers: list[KernelWriter] = []
    converted, refused = set(), False
    for kernel in () if errors else find_kernels(unit):
        try:
            found = list(_kernel_results(unit, kernel, target, writers))
        except Refusal as refusal:
            found, refused = [refusal_report(refusal, kernel.function.name)], True
        else:
            converted.add(kernel.function.name.text)
        results += ((KERNEL_RULE, result) for result in found)
    cube, blas = any(isinstance(one, MatmulWriter) for one in writers), host.uses_blas(unit)
    for file in unit.files:
        changes = [*host.host_changes(unit, file), *host.launch_changes(file, converted)]
        changes += host.make_way_for_cube(file, converted, everywhere=cube or blas)
        results += ((HOST_RULE, change) for change in changes)
        results += ((KERNEL_RULE, result) for result in _declarations(file, converted))
        if not refused and not errors:
            results += ((KERNEL_RULE, result) for result in _device_functions(file))
    headers = support_headers(cube=cube, blas=blas)
    includes = "".join(f'#include "{name}"\n' for name in headers)
    top = replace(first, includes, reason="Ascend C, acl, and a few helpers.", priority=9)
    return headers, [(HOST_RULE, top), *results]


def refusal_report(refusal: Refusal, name: Where) -> Report:
    message = (
        f"{name.text} cannot become an Ascend C kernel: it has {refusal}. Element-wise kernels, "
        "sum, max and min reductions, and matrix products convert; write this one in Ascend C "
        "by hand"
    )
    return report(refusal.place or name, "error", message)


def _kernel_results(
    unit: Unit, kernel: Kernel, target: Target, writers: list[KernelWriter]
) -> Iterator[Change | Report]:
    """Adds the writer of each instance to `writers`."""
    function = kernel.function
    name, file = function.name, function.name.file
    if not kernel.instances:
        raise Refusal("template parameters that no launch in this file gives values to")
    if "__global__" not in (token.text for token in function.head.tokens):
        raise Refusal("a macro in place of __global__")
    overloads = [one for one in functions(file) if one.is_kernel and one.name.text == name.text]
    device, launchers = [], []
    for instance in kernel.instances:
        words = [name.text, *map(host.renamed, instance.template_arguments)]
        words += [str(overloads.index(function) + 1)] if len(overloads) > 1 else []
        found = recognise(instance.function, instance.known_sizes, instance.known_shapes)
        writer = write_kernel(
            found,
            with_free_names(found.plan),
            "_".join(re.findall(r"\w+", " ".join(words))),
            target,
        )
        writers.append(writer)
        device += [*_without_macros(writer.lines, unit), ""]
        launchers.append(_launcher_body(name.text, found.plan, writer))
        yield from caveats(found, writer, name)
    reason = writers[-1].summary
    yield from host.as_launcher(name, function.head.tokens[0])
    yield replace(before(function.head), "\n".join([*device, ""]), reason=reason)
    if kernel.is_template:
        pairs = zip(kernel.instances, launchers, strict=True)
        lines = [
            line
            for instance, body in pairs
            for line in ("", *block(_specialisation(instance), body))
        ]
        last = function.body.tokens[0].previous
        yield replace(
            Span(file, last.end, function.body.end), "\n".join([";", *lines]), reason=reason
        )
    else:
        yield replace(function.body, "\n".join(block("", launchers[0])).lstrip(), reason=reason)


def _without_macros(lines: list[str], unit: Unit) -> list[str]:
    """A macro of the user's, such as TILE, must not change the kernel's own names."""
    names = sorted(unit.macros.keys() & re.findall(r"\w+", re.sub(r"//.*", "", "\n".join(lines))))
    hide = [line for name in names for line in (f'#pragma push_macro("{name}")', f"#undef {name}")]
    return [*hide, *lines, *(f'#pragma pop_macro("{name}")' for name in names)]


def write_kernel(found: Recognised, plan: Plan, name: str, target: Target) -> KernelWriter:
    try:
        return (MatmulWriter if plan.product else KernelWriter)(plan, name, target)
    except Refusal as refusal:
        refusal.place = refusal.place or found.places.get(refusal.array or "")
        raise


def caveats(found: Recognised, writer: KernelWriter, name: Where) -> Iterator[Report]:
    for call, (severity, message) in _CAVEATS.items():
        if call in writer.used:
            yield report(name, severity, message)
    if found.half_sum:
        message = "the cube unit sums in float, so the port rounds less often than this does"
        yield report(found.half_sum, "warning", message)
    first_on_line = {place.file.position(place.start)[0]: place for place in found.doubles}
    for place in first_on_line.values():
        message = "the vector unit has no double, so the port computes this in float"
        yield report(place, "warning", message)


def with_free_names(plan: Plan) -> Plan:
    """Parameters make way for the host function's own names."""

    def rename(one: Expr) -> Expr:
        is_named = one.op in ("param", "load")
        return (
            node(one.op, one.type, *one.args, value=host.free_name(one.value)) if is_named else one
        )

    return plan.mapped(lambda expr: transform(expr, rename), host.free_name)


def _launcher_body(name: str, plan: Plan, writer: KernelWriter) -> list[str]:
    lines = []
    for size, allowed in plan.requirements.items():
        test = " || ".join(f"{size.value} == {value}" for value in allowed)
        message = f"{name} was converted for {size.value} = {' or '.join(map(str, allowed))}"
        lines.append(f'ascend_compat::Require({test}, "{message}");')
    lines += (*writer.tiling(), *writer.reserve(), *writer.launch())
    wait = (
        f'ascend_compat::Require(aclrtSynchronizeStream(stream) == ACL_SUCCESS, "{name} failed");'
    )
    return [*lines, "// Unlike cudaMemcpy, aclrtMemcpy does not wait for a kernel.", wait]


def _specialisation(instance: Instance) -> str:
    parameters = [
        f"{host.renamed(one.detail)} {host.free_name(one.name)}"
        for one in instance.function.parameters
    ]
    arguments = ", ".join(map(host.renamed, instance.template_arguments))
    signature = ", ".join([host.LAUNCHER_PARAMETERS, *parameters])
    name = host.CUBE_NAMES.get(instance.function.name, instance.function.name)
    return f"template <>\ninline void {name}<{arguments}>({signature})"


def _declarations(file: SourceFile, converted: set[str]) -> Iterator[Change]:
    """Those of kernels that have no body."""
    heads = [function.head for function in functions(file)]
    for mark in file.named("__global__"):
        if mark.directive or any(head.contains(mark) for head in heads):
            continue
        token = mark
        while token.text not in ("", ";", "{") and not (token.text in converted and call_at(token)):
            token = token.next
        if token.text in converted:
            yield from host.as_launcher(token, mark)


def _device_functions(file: SourceFile) -> Iterator[Change]:
    """Their code is now part of the kernels."""
    gone = []
    for function in functions(file):
        words = {token.text for token in function.head.tokens}
        if "__device__" in words and "__host__" not in words:
            gone.append(span(function.head, function.body))
            rest = re.match(
                r"[ \t]*(?:\r?\n)*", file.text[function.body.end : function.body.end + 80]
            )
            whole = Span(file, function.head.start, function.body.end + (rest.end() if rest else 0))
            yield replace(whole, reason=f"The kernels now hold the code of {function.name.text}.")
    for mark in file.named("__device__", "__host__"):
        if not any(one.contains(mark) for one in gone):
            end = mark.end + (file.text[mark.end : mark.end + 1] == " ")
            yield replace(Span(file, mark.start, end), reason="Only the host needs this now.")
