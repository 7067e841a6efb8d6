"""Convert a file or a folder, and write the result."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from workbench.convert import Conversion, convert, write_conversion
from workbench.project.database import read_database, with_file_flags
from workbench.project.folder import convert_project
from workbench.project.layout import Project
from workbench.project.output import check_output_folder, write_in_place, write_project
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
    if not path.is_dir():
        flags = read_database(database).get(Path(os.path.realpath(path))) if database else None
        if database and flags is None:
            progress(f"{database} does not list {path}; it is converted with no flags from there")
        conversion = convert(path, with_file_flags(settings, flags))
        if output:
            write_conversion(conversion, output, overwrite=overwrite)
        elif in_place:
            write_in_place(conversion, path.parent, overwrite=overwrite)
        return conversion
    if output:
        check_output_folder(path, output)
    project = Project(path, settings, database)
    conversion = convert_project(project, progress)
    if output:
        found = write_project(project, conversion, output, progress, overwrite=overwrite)
        return replace(conversion, findings=(*conversion.findings, *found))
    if in_place:
        write_in_place(conversion, path, overwrite=overwrite)
    return conversion
