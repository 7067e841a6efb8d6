"""Convert the sources, headers and build files of a folder."""

import os
import pickle
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from workbench.convert import Conversion, ConvertedFile, Edit, analyze, enabled_rules
from workbench.convert.edits import joined
from workbench.convert.store.sources import stored_files
from workbench.errors import WorkbenchError
from workbench.files import read_source
from workbench.findings import Finding
from workbench.progress import Progress, Step
from workbench.project.buildfiles import (
    BuildFile,
    Options,
    kind_of_build_file,
    translate_build_files,
)
from workbench.project.buildfiles.model import RULE
from workbench.project.contents import (
    allowing_for_templates,
    code_files,
    is_converted,
    is_template,
    unconverted_cuda,
)
from workbench.project.layout import Project
from workbench.project.pytorch.inline import convert_inline_sources
from workbench.project.pytorch.layout import builds_extension, python_files
from workbench.project.walk import unreadable
from workbench.settings import Settings
from workbench.targets import DEFAULT_ARCH
from workbench.toolchain.cache import cached, digest
from workbench.toolchain.workers import in_workers


@dataclass(frozen=True)
class _Job:
    path: Path
    root: Path
    settings: Settings
    reach: tuple[Path, ...]
    reports: bool = True


_Outcome = tuple[Conversion | WorkbenchError, bool]
"""The result, and whether it was worked out now rather than found in the cache."""


def convert_project(
    project: Project, progress: Progress, unchecked: Container[Path] = ()
) -> Conversion:
    """Only the files that concern the GPU are in the result. One bad file does not stop it.

    The sources in `unchecked` get all their changes, but not the checks, which cost as much again.
    """
    rules = enabled_rules(project.settings)
    files: dict[str, ConvertedFile] = {}
    support: dict[str, str] = {}
    findings = [*project.listing.findings, *project.differing_defines()]
    tried: set[Path] = set()
    # Headers come last, for those that no source reaches.
    for paths in (project.sources, code_files(project)):
        waiting = [p for p in paths if p not in tried and project.name(p) not in files]
        jobs = _jobs(project, waiting, {project.root / name for name in files})
        jobs = [replace(job, reports=job.path not in unchecked) for job in jobs]
        tried.update(job.path for job in jobs)
        for job, result in _run_all(jobs, project, progress):
            if isinstance(result, WorkbenchError):
                findings.append(unreadable(job.path, f"{result}; it is not converted"))
                continue
            for file in result.files:
                first = files.setdefault(file.name, file)
                if first.converted == file.converted or not project.is_for_gpu(job.path):
                    continue
                if "one-source" in rules:
                    findings.append(_differs(file, project.name(job.path)))
                else:
                    files[file.name] = joined(first, file)
            support |= result.support_headers
            findings += result.findings
    arch = tuple(target.name for target in project.settings.targets if target.vendor == "amd")
    puns = {found for found in findings if found.rule == "type-punning"}
    folders = _template_folders(files)
    options = Options(arch or (DEFAULT_ARCH,), "one-source" in rules, folders, bool(puns))
    build_files = _convert_build_files(project, options, files)
    if build_files.files:  # They have the flag that those findings ask for.
        findings = [found for found in findings if found not in puns]
    done = [*files, *(file.name for file in build_files.files if file.name.endswith(".py"))]
    findings = [*allowing_for_templates(project, findings), *unconverted_cuda(project, done)]
    return Conversion(
        tuple(
            replace(file, path=project.shown(file.path))
            for file in (*files.values(), *build_files.files)
        ),
        support | build_files.support_headers,
        tuple(
            sorted(
                {replace(f, path=project.shown(f.path)) for f in (*findings, *build_files.findings)}
            )
        ),
    )


def _differs(header: ConvertedFile, source: str) -> Finding:
    message = (
        f"{source} needs other changes in this header than an earlier file does, and one-source "
        "keeps only the earlier file's; verify the port"
    )
    return Finding(header.path, 1, 1, "one-source", "warning", message)


def _template_folders(files: Mapping[str, ConvertedFile]) -> dict[str, list[str]]:
    folders: dict[str, list[str]] = {}
    for name, file in files.items():
        if is_template(Path(name)) and "cuda_compat/" in file.converted:
            folders.setdefault(Path(name).name, []).append(str(Path(name).parent))
    return folders


def _jobs(project: Project, paths: Sequence[Path], taken: set[Path]) -> list[_Job]:
    """A header that another file reaches needs no job of its own."""
    jobs = []
    for path in paths:
        if path in taken or not is_converted(project, path):
            continue
        reach = project.reach(path).headers
        jobs.append(_Job(path, project.root, project.settings_for(path), reach))
        taken.update(reach)
    return jobs


def _run_all(
    jobs: Sequence[_Job], project: Project, progress: Progress
) -> list[tuple[_Job, Conversion | WorkbenchError]]:
    _converter_identity()
    results = {}
    for number, (index, outcome) in enumerate(in_workers(_run, jobs), 1):
        results[index], is_new = outcome or (WorkbenchError("the parser crashed on it"), True)
        if is_new:
            progress(Step(number, len(jobs), project.name(jobs[index].path)))
    return [(job, results[index]) for index, job in enumerate(jobs)]


@cache
def _converter_identity() -> str:
    package = Path(__file__).parents[1]
    parts = ("libraries", "toolchain", "source", "analysis", "convert")
    files = (p for part in parts for p in (package / part).rglob("*.*") if p.suffix != ".pyc")
    return digest(sorted((str(path), path.stat().st_mtime_ns) for path in files))


def _run(job: _Job) -> _Outcome:
    read = [job.path, *job.reach]
    saved_choices = [stored for path in read for stored in stored_files(path)]
    made: list[Conversion] = []

    def produce(folder: Path) -> list[Path]:
        analysis = analyze(job.path, job.settings, root=job.root, check=job.reports)
        made.append(analysis.apply(job.settings))
        (folder / "conversion").write_bytes(pickle.dumps(made[0]))
        return [path for path in (*read, *saved_choices) if os.access(path, os.R_OK)]

    key = (_converter_identity(), read, job.root, job.settings, job.reports, saved_choices)
    try:
        entry = cached("conversion", key, produce)
    except WorkbenchError as error:
        return error, True
    return (made[0], True) if made else (pickle.loads((entry / "conversion").read_bytes()), False)


def _convert_build_files(
    project: Project, options: Options, code: Mapping[str, ConvertedFile]
) -> Conversion:
    forms, findings, python = {}, list[Finding](), python_files(project)
    # Any Python file of a PyTorch extension may build a part of it, or hold its CUDA.
    python = python if any(map(builds_extension, python.values())) else {}
    for name in (one for one in project.listing.files if kind_of_build_file(one) or one in python):
        try:
            forms[name] = read_source(project.root / name)
        except WorkbenchError as error:
            findings.append(unreadable(project.root / name, str(error)))
    files = [BuildFile(project.root / name, name, form.text) for name, form in forms.items()]
    support = translate_build_files(files, options)
    scripts = [file for file in files if file.name in python]
    if scripts:
        inline = replace(project.settings, flags=(*project.settings.flags, *project.python_flags))
        support |= convert_inline_sources(scripts, code, project.root, inline)
    converted = (
        replace(_as_converted(file), encoding=forms[file.name].encoding, bom=forms[file.name].bom)
        for file in files
        if file.changes
    )
    findings += (finding for file in files for finding in file.findings)
    return Conversion(tuple(converted), support, tuple(findings))


def _as_converted(file: BuildFile) -> ConvertedFile:
    edits, shift = [], 0
    line_map = list(range(1, file.source.count("\n") + 2))
    for start, end, text in sorted(file.changes):
        first, span = start + shift, (start, end, start + shift, start + shift + len(text))
        edits.append(Edit(digest(start, text), RULE, "The build uses HIP's tools.", *span))
        shift = first + len(text) - end
    for start, end, text in sorted(file.changes, reverse=True):
        line = file.source.count("\n", 0, start) + 1
        line_map[line : line + file.source.count("\n", start, end)] = [line] * text.count("\n")
    return ConvertedFile(
        str(file.path), file.name, file.source, file.converted, tuple(edits), tuple(line_map)
    )
