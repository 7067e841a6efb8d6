"""The commands on source files, where the target is an Ascend chip."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from workbench.backends.ascend import vendor
from workbench.backends.ascend.backend import Npu
from workbench.backends.ascend.convert.conversion import PROJECT_FILE, convert
from workbench.backends.ascend.model.build import compile_object
from workbench.backends.protocol import Unsupported
from workbench.convert import Conversion, write_conversion
from workbench.errors import WorkbenchError
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.toolchain.compile import check_one_vendor, refuse_to_overwrite
from workbench.toolchain.diagnostics import CompileError


def convert_file(
    path: Path, settings: Settings, output: Path | None, *, in_place: bool, overwrite: bool
) -> Conversion:
    """An `output` with no suffix is a folder, for the port and its CMake project."""
    target = settings.targets[0]
    if path.is_dir() or in_place:
        raise WorkbenchError(f"for {target.name}, convert one file at a time, to -o OUT")
    conversion = convert(path, target, settings)
    if output:
        if not output.suffix and not output.exists():
            output /= conversion.main.name
        project = (output if output.is_dir() else output.parent) / PROJECT_FILE
        written = conversion
        if project.exists():  # It may be the user's own, and ours builds every .asc file anyway.
            kept = {k: v for k, v in conversion.support_headers.items() if k != PROJECT_FILE}
            written = replace(conversion, support_headers=kept)
        write_conversion(written, output, overwrite=overwrite)
    return conversion


def check_file(path: Path, settings: Settings) -> tuple[Finding, ...]:
    """What shows in Ascend C without a run."""
    try:
        compile_object(path, settings.targets[0], settings)
    except (CompileError, Unsupported) as error:
        return error.findings
    return ()


def compile_files(
    sources: Sequence[Path], settings: Settings, output: Path, *, object_only: bool
) -> tuple[Finding, ...]:
    """CUDA is converted first."""
    check_one_vendor(settings.targets)
    refuse_to_overwrite(output, sources)
    target = settings.targets[0]
    vendor.require_bisheng(target)
    cuda = [source for source in sources if source.suffix == ".cu"]
    try:
        port = Npu(target).port(cuda, settings)
    except Unsupported as error:
        raise CompileError(error.findings) from None
    ported = dict(zip(cuda, port.sources, strict=True))
    inputs = [ported.get(source, source) for source in sources]
    try:
        warnings = vendor.compile_program(inputs, target, settings, output, object_only=object_only)
    except CompileError as error:
        raise CompileError(list(map(port.locate, error.findings)), error.log) from None
    return (*port.findings, *map(port.locate, warnings))
