"""Compile source files as users give them: CUDA for an AMD target is converted on the way."""

from collections.abc import Callable, Sequence
from pathlib import Path

from workbench.backends.registry import is_cuda, one_platform
from workbench.convert.unit import Unit
from workbench.findings import Finding
from workbench.project.explain import explained
from workbench.settings import Settings
from workbench.source.includes import find_sources
from workbench.toolchain.compile import (
    LINK_INPUT_SUFFIXES,
    check_one_vendor,
    refuse_to_overwrite,
)
from workbench.toolchain.diagnostics import CompileError


def compile_sources(
    sources: Sequence[Path],
    settings: Settings,
    output: Path,
    progress: Callable[[str], None],
    *,
    object_only: bool = False,
) -> tuple[Finding, ...]:
    """The findings of the conversion and of the compiler, on the user's own lines."""
    targets = settings.targets
    check_one_vendor(targets)
    platform = one_platform(settings)
    refuse_to_overwrite(output, sources)
    texts = [path for path in sources if path.suffix not in LINK_INPUT_SUFFIXES]
    cuda = []
    for source in texts if targets[0].language != "cuda" else ():
        unit = Unit(find_sources(source, None, settings, None), settings)
        refuse_to_overwrite(output, [file.path for file in unit.files])
        if unit.language == "cuda" and is_cuda(source):
            cuda.append(source)
            if source.suffix == ".cu":
                doing = f"compiling its {platform.name} port"
                progress(f"{source} is CUDA: {doing} (`workbench convert` saves it)")
    port = platform.port(cuda, settings)
    ported = dict(zip(cuda, port.sources, strict=True))
    inputs = [ported.get(source, source) for source in sources]
    try:
        warnings = platform.compile_program(inputs, port.settings, output, object_only=object_only)
    except CompileError as error:
        errors = map(port.locate, explained(error).findings)
        raise CompileError([*port.findings, *errors], error.log) from None
    return (*port.findings, *map(port.locate, warnings))
