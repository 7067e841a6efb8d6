"""The vendor's compiler, where it is installed. This path has met no hardware."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.files import write_atomically
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain import commands
from workbench.toolchain.cache import cached
from workbench.toolchain.compile import refuse_to_overwrite
from workbench.toolchain.diagnostics import parse_diagnostics, run_tool

_NEEDS_LIBRARIES = "platform_ascendc"


def find_bisheng() -> Path | None:
    folders = [os.environ.get("PATH", "")]
    if home := os.environ.get("ASCEND_HOME_PATH"):
        folders += (f"{home}/bin", f"{home}/compiler/ccec_compiler/bin")
    found = shutil.which("bisheng", path=os.pathsep.join(folders))
    return Path(found) if found else None


def require_bisheng(target: Target) -> Path:
    if compiler := find_bisheng():
        return compiler
    raise WorkbenchError(
        f"real code for {target.name} needs the vendor's compiler, bisheng, which is neither on "
        "PATH nor under ASCEND_HOME_PATH; `workbench run --runner sim` uses the CPU model instead"
    )


def build(
    sources: Sequence[Path], target: Target, settings: Settings, *, object_only: bool = False
) -> Path:
    """The folder that holds `output` and the compiler's `log`. Raises `CompileError`."""
    from workbench.source.includes import find_sources  # A GPU's run does not need it.

    compiler = require_bisheng(target)
    files = [
        file for source in sources for file in find_sources(source, None, settings, None).files
    ]
    command = [str(compiler), f"--npu-arch={target.name}", *commands.language_flags(settings)]
    command += [*commands.include_flags(settings), "-xasc", *(str(s.absolute()) for s in sources)]
    if object_only:
        command.append("-c")
    else:
        asks_platform = any(_NEEDS_LIBRARIES in file.names for file in files)
        libraries = [*settings.libraries, *(("platform", "tiling_api") if asks_platform else ())]
        command += (f"-L{Path(folder).absolute()}" for folder in settings.library_dirs)
        command += (f"-l{name}" for name in libraries)

    def produce(folder: Path) -> list[Path]:
        log = run_tool([*command, "-o", folder / "output"], sources[0])
        (folder / "log").write_text(log, errors="replace")
        return [file.path.absolute() for file in files]

    return cached("bisheng", (command, compiler.stat().st_mtime_ns), produce)


def compile_program(
    sources: Sequence[Path],
    target: Target,
    settings: Settings,
    output: Path,
    *,
    object_only: bool = False,
) -> list[Finding]:
    """Returns the warnings."""
    refuse_to_overwrite(output, sources)
    folder = build(sources, target, settings, object_only=object_only)
    write_atomically(output, (folder / "output").read_bytes(), 0o644 if object_only else 0o755)
    return parse_diagnostics((folder / "log").read_text(), sources[0])
