"""Write a converted project: into another folder, or over its own files."""

import itertools
import json
import os
from collections.abc import Callable
from pathlib import Path

from workbench.convert import Conversion, write_files
from workbench.convert.store.mirror import mirror_of
from workbench.convert.store.sources import note_in_place
from workbench.errors import WorkbenchError
from workbench.files import write_atomically
from workbench.findings import Finding
from workbench.project.database import DATABASE_NAME
from workbench.project.layout import Project
from workbench.project.walk import unreadable
from workbench.toolchain.cache import cache_dir

BACKUP_SUFFIX = ".prehip"


def check_output_folder(root: Path, output: Path) -> None:
    inside, outside = Path(os.path.realpath(output)), Path(os.path.realpath(root))
    if inside.is_relative_to(outside):
        raise WorkbenchError(
            f"the output {output} is inside the input {root}; choose a folder outside it, "
            "or use --inplace"
        )
    if outside.is_relative_to(inside):
        raise WorkbenchError(f"the input {root} is inside the output {output}; choose another")
    if output.exists() and not output.is_dir():
        raise WorkbenchError(f"the output {output} is a file, but a project needs a folder")


def write_project(
    project: Project,
    conversion: Conversion,
    output: Path,
    progress: Callable[[str], None],
    *,
    overwrite: bool = False,
) -> list[Finding]:
    """The converted files and a copy of the rest. Returns what could not be copied or merged."""
    generated = {name: text.encode() for name, text in conversion.support_headers.items()}
    generated |= {file.name: file.encode() for file in conversion.files}
    if project.database:
        generated[DATABASE_NAME] = _ported_database(project, output.resolve())
    findings = []
    names = {*generated, *project.listing.files, *project.listing.links}
    with mirror_of(output, overwrite=overwrite, project=names) as mirror:
        for name in project.listing.folders:
            (output / name).mkdir(exist_ok=True)
        for name in project.listing.files:
            path = project.root / name
            try:
                data = generated.pop(name) if name in generated else path.read_bytes()
                mirror.put(name, data, path.stat().st_mode & 0o7777)
            except OSError as error:
                reason = f"{error.filename} is not copied: {error.strerror}"
                findings.append(unreadable(project.shown(path), reason))
        for name, data in generated.items():
            mirror.put(name, data)
        for name in (name for name in project.listing.links if name not in generated):
            mirror.link(name, _link_target(project, name))
    counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(mirror.counts.items()))
    progress(f"{output}: {counts or 'no files'}")
    return findings + mirror.findings


def _link_target(project: Project, name: str) -> str:
    """A link within the project stays within the port. Any other keeps its target."""
    link = project.root / name
    target = Path(os.path.normpath(link.parent / link.readlink()))
    inside = target.is_relative_to(project.root)
    return os.path.relpath(target, link.parent) if inside else str(target)


def _ported_database(project: Project, output: Path) -> bytes:
    def moved(path: Path | str) -> str:
        inside = Path(path).is_relative_to(project.root)
        return project.name(Path(path)) if inside else str(path)

    entries = []
    for source in (source for source in project.sources if source in project.database):
        options = project.database[source]
        folders = (f for f in options["include_dirs"] if not Path(f, "cuda_runtime.h").exists())
        # The headers that the original's build generated are CUDA.
        flags = (flag for flag in options["flags"] if f"{cache_dir()}/" not in flag)
        arguments = [
            *(f"-I{moved(folder)}" for folder in folders),
            *(f"-D{define}" for define in options["defines"]),
            *(flag.replace(f"={project.root}/", f"={output}/") for flag in flags),
            *([f"-std={options['std']}"] if "std" in options else []),
        ]
        name = moved(source)
        command = ["hipcc", *arguments, "-c", name]
        entries.append({"directory": str(output), "file": name, "arguments": command})
    return json.dumps(entries, indent=1).encode()


def write_in_place(conversion: Conversion, folder: Path, *, overwrite: bool = False) -> None:
    """Replace the inputs, each after a backup of it is made.

    `folder` is what the conversion's names are relative to.
    """
    new = {name: text.encode() for name, text in conversion.support_headers.items()}
    own = []
    for file in conversion.files:
        if Path(file.path).resolve().parent == (folder / file.name).resolve().parent:
            own.append(file)
        else:
            new[file.name] = file.encode()  # A header from elsewhere is not ours to replace.
    write_files(folder, new, overwrite=overwrite)
    links = [file for file in own if Path(file.path).is_symlink()]
    plain = {Path(file.path).resolve(): file for file in own if file not in links}
    for file in (file for file in (*links, *plain.values()) if file.converted != file.source):
        path = Path(file.path)
        target = plain.get(path.resolve(), file)
        if target is not file and target.converted == file.converted:
            continue
        _back_up(path)
        if target is not file:  # A link whose includes differ from its target's becomes a copy.
            path.unlink()
        note_in_place(path, file.source, file.converted)
        write_atomically(path, file.encode())


def _back_up(path: Path) -> None:
    """As `NAME.prehip`, then `NAME.2.prehip` and so on, unless one of them holds these bytes."""
    data = path.read_bytes()
    for number in itertools.count(1):
        infix = f".{number}" if number > 1 else ""
        backup = path.with_name(f"{path.name}{infix}{BACKUP_SUFFIX}")
        if not os.path.lexists(backup):
            write_atomically(backup, data, path.stat().st_mode & 0o7777)
            return
        if not backup.is_symlink() and backup.is_file() and backup.read_bytes() == data:
            return
