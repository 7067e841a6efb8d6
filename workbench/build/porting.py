"""Convert a CUDA project into the build folder, so that it can be built for AMD targets."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from workbench.findings import Finding
from workbench.project.folder import convert_project
from workbench.project.layout import Project
from workbench.project.output import write_project


def port_for_build(
    project: Project, folder: Path, progress: Callable[[str], None]
) -> tuple[Project, list[Finding], Callable[[Finding], Finding]]:
    """The port, the findings in its sources, and what moves a finding back to the original."""
    progress(f"{project.given_root} is CUDA: building its HIP port, which is kept in {folder}")
    conversion = convert_project(project, progress)
    write_project(project, conversion, folder, lambda _: None, overwrite=True)

    port = Project(folder, project.settings_in_copy(project.settings, folder))
    origins = {str(folder / file.name): file for file in conversion.files}

    def locate(finding: Finding) -> Finding:
        if file := origins.get(os.path.normpath(finding.path)):
            return replace(finding, path=file.path, line=file.source_line(finding.line))
        return replace(finding, path=finding.path.replace(str(folder), str(project.root), 1))

    findings = [finding for finding in conversion.findings if finding.rule != "build-file"]
    return port, findings, locate
