"""Convert a file or a folder, and write the result."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from workbench.backends.protocol import Platform
from workbench.backends.registry import by_platform, one_platform
from workbench.convert import Conversion
from workbench.errors import WorkbenchError
from workbench.findings import Finding
from workbench.project.database import read_database, with_file_flags
from workbench.project.folder import convert_project
from workbench.project.layout import Project
from workbench.project.output import check_output_folder, write_in_place, write_project
from workbench.project.products import shared_settings
from workbench.settings import Settings


def convert_path(
    path: Path,
    settings: Settings,
    output: Path | None = None,
    *,
    in_place: bool = False,
    overwrite: bool = False,
    database: Path | None = None,
    progress: Callable[[str], None],
) -> Conversion:
    platform = one_platform(settings)
    if in_place and not platform.converts_projects:
        raise WorkbenchError(f"a port to {platform.name} cannot replace its CUDA; give -o OUT")
    if not path.is_dir():
        conversion = platform.convert(path, _for_file(path, settings, database, progress))
        if output:
            platform.write(conversion, output, overwrite=overwrite)
        elif in_place:
            write_in_place(conversion, path.parent, overwrite=overwrite)
        return conversion
    if output:
        check_output_folder(path, output)
    project = Project(path, settings, database)
    if not platform.converts_projects:
        return _file_by_file(project, platform, output, overwrite)
    conversion = convert_project(project, progress)
    if output:
        found = write_project(project, conversion, output, progress, overwrite=overwrite)
        return replace(conversion, findings=(*conversion.findings, *found))
    if in_place:
        write_in_place(conversion, path, overwrite=overwrite)
    return conversion


def check_path(path: Path, settings: Settings, database: Path | None) -> tuple[Finding, ...]:
    """The findings for every target, whatever languages their ports are in."""
    findings: list[Finding] = []
    for platform, own in by_platform(settings).items():
        if path.is_dir():
            findings += convert_path(path, own, database=database, progress=_quiet).findings
        else:
            findings += platform.check(path, _for_file(path, own, database, _quiet))
    return tuple(dict.fromkeys(findings))


def _quiet(_message: str) -> None:
    pass


def _for_file(
    path: Path, settings: Settings, database: Path | None, progress: Callable[[str], None]
) -> Settings:
    flags = read_database(database).get(Path(os.path.realpath(path))) if database else None
    if database and flags is None:
        progress(f"{database} does not list {path}; it is converted with no flags from there")
    return with_file_flags(settings, flags)


def _file_by_file(
    project: Project, platform: Platform, output: Path | None, overwrite: bool
) -> Conversion:
    """Each CUDA source's port goes to the same place under `output`."""
    sources = [source for source in project.sources if source.suffix == ".cu"]
    if not sources:
        raise WorkbenchError(f"{project.given_root} has no .cu file to convert to {platform.name}")
    parts = []
    for source in sources:
        part = platform.convert(Path(project.shown(source)), shared_settings(project, [source]))
        if output:
            place = (output / project.name(source)).with_name(part.main.name)
            platform.write(part, place, overwrite=overwrite)
        parts.append(part)
    return Conversion(
        tuple({file.path: file for part in parts for file in part.files}.values()),
        {name: text for part in parts for name, text in part.support_headers.items()},
        tuple(dict.fromkeys(found for part in parts for found in part.findings)),
    )
