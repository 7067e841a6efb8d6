"""Build a project incrementally, with no build file of its own."""

import contextlib
import fcntl
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from workbench.backends.registry import one_platform
from workbench.build.builder import Builder
from workbench.errors import WorkbenchError
from workbench.findings import Finding
from workbench.libraries.headers import HIP_HEADERS
from workbench.project.explain import explained
from workbench.project.layout import Project
from workbench.project.products import (
    Product,
    find_products,
    needed_files,
    shared_settings,
)
from workbench.settings import Settings
from workbench.toolchain.compile import check_one_vendor, compile_program, refuse_to_overwrite
from workbench.toolchain.diagnostics import CompileError
from workbench.toolchain.fatbin import RELOCATABLE

FORMAT_VERSION = 1
_CUDA_CODE = re.compile(r"__global__|__device__|<<<|\bcuda[A-Z]\w+\s*\(")

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Rebuilt:
    file: str
    step: str
    reason: str


@dataclass(frozen=True)
class Build:
    outputs: tuple[str, ...]
    rebuilt: tuple[Rebuilt, ...]
    findings: tuple[Finding, ...]

    def to_json(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, **asdict(self)}

    def __str__(self) -> str:
        steps = (f"{step.file}: {step.step}: {step.reason}" for step in self.rebuilt)
        return "\n".join([*steps, *map(str, self.findings), self.summary()])

    def summary(self) -> str:
        return f"{', '.join(self.outputs)}: {'built' if self.rebuilt else 'up to date'}"


def build_project(
    root: Path,
    settings: Settings,
    output: Path,
    progress: Progress,
    *,
    lto: bool = False,
    database: Path | None = None,
) -> Build:
    """Raises `CompileError`. The work is kept in the folder `OUTPUT.build`."""
    check_one_vendor(settings.targets)
    if not (platform := one_platform(settings)).converts_projects:
        raise WorkbenchError(f"`build` does not take {platform.name}; use `workbench compile`")
    flags = ["-fPIC"] if output.suffix in (".a", ".so") else []
    flags += [RELOCATABLE] if lto or output.suffix == ".bc" else []
    project = Project(root, replace(settings, flags=(*settings.flags, *flags)), database)
    output = Path(os.path.realpath(output))
    products = find_products(project, output)
    for product in products:
        headers = (header for path in product.files for header in project.reach(path).headers)
        refuse_to_overwrite(product.path, [*project.sources, *headers])
        product.path.parent.mkdir(parents=True, exist_ok=True)
    outputs = tuple(str(product.path) for product in products)
    try:
        if settings.targets[0].language == "hip":
            rebuilt, findings = _build_hip(project, output, progress, lto)
        else:
            rebuilt, findings = _build_cuda(project, products)
    except CompileError as error:
        raise CompileError(_shown(project, explained(error).findings), error.log) from None
    return Build(outputs, tuple(rebuilt), _shown(project, findings))


def _shown(project: Project, findings: Sequence[Finding]) -> tuple[Finding, ...]:
    everything = (*project.listing.findings, *project.differing_defines(), *findings)
    return tuple(dict.fromkeys(replace(f, path=project.shown(f.path)) for f in everything))


def _build_hip(
    project: Project, output: Path, progress: Progress, lto: bool
) -> tuple[list[Rebuilt], list[Finding]]:
    folder = output.with_name(f"{output.name}.build")
    with _locked(folder, progress) as lock:
        port, findings, locate = project, list[Finding](), lambda finding: finding
        if _has_cuda(project):
            from workbench.build.porting import port_for_build

            copy = folder / "port" / project.root.name
            port, findings, locate = port_for_build(project, copy, progress)
        builder = Builder(port, folder, lock, progress, lto)
        try:
            builder.build(find_products(port, output))
        except CompileError as error:
            raise CompileError([*findings, *map(locate, error.findings)], error.log) from None
    rebuilt = [Rebuilt(done.step.subject, done.step.action, done.reason) for done in builder.ran]
    return rebuilt, [*findings, *map(locate, builder.warnings())]


@contextlib.contextmanager
def _locked(folder: Path, progress: Progress) -> Iterator[int]:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "lock").exists() and any(folder.iterdir()):
        raise WorkbenchError(f"{folder} is in the way of the build folder; choose another output")
    with (folder / "lock").open("a+") as lock:
        if not (folder / "build.ninja").exists():
            (folder / "build.ninja").touch()  # This marks it as no part of the project.
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress(f"Waiting for another build in {folder}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()


def _has_cuda(project: Project) -> bool:
    for source in project.sources:
        others = project.reach(source).others
        if source.suffix == ".hip" or any(name.startswith(("hip", "roc")) for name in others):
            continue
        if any(name.startswith("cuda") or name in HIP_HEADERS for name in others):
            return True
        if source.suffix == ".cu" and _CUDA_CODE.search(project.code(source)):
            return True
    return False


def _build_cuda(project: Project, products: list[Product]) -> tuple[list[Rebuilt], list[Finding]]:
    """Through the cache of passes, which also redoes only what changed."""
    targets, rebuilt, findings = project.settings.targets, [], list[Finding]()
    for product in products:
        if product.path.suffix in (".a", ".bc"):
            raise WorkbenchError("archives and bitcode are built for AMD targets only")
        files = needed_files(project, product, targets[0])
        findings += compile_program(files, targets, shared_settings(project, files), product.path)
        rebuilt.append(Rebuilt(product.path.name, "link", "NVIDIA targets are always linked"))
    return rebuilt, findings
