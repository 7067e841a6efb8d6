"""Where the editor saves a port: beside its source, or as a copy of the whole project."""

from pathlib import Path
from typing import Any

from workbench.convert import write_conversion
from workbench.convert.output import WouldOverwrite
from workbench.errors import WorkbenchError
from workbench.jupyter.editor.documents import findings_for, member_for
from workbench.jupyter.editor.places import port_beside, port_folder, require_original
from workbench.jupyter.editor.request import Request, changed_on_disk
from workbench.jupyter.live import LiveSource, ascend_target
from workbench.project.folder import convert_project
from workbench.project.member import Member
from workbench.project.mirror import RECORD
from workbench.project.output import write_project
from workbench.settings import Settings


def write_port(request: Request) -> dict[str, Any]:
    """The names that were written, and for a project the findings in all of it."""
    require_original(request, "Save port")
    member = member_for(request, request.body)
    if ascend_target(member.settings):
        return {"names": [_write_file(request, request.path, member.settings)], "findings": []}
    if member.has_build_file:
        return _write_project(request, member)
    files, settings = member.program() or ([request.path], member.settings)
    names = [_write_file(request, request.inside(file), settings) for file in files]
    return {"names": names, "findings": []}


def _write_file(request: Request, path: Path, settings: Settings) -> str:
    conversion = LiveSource(path).convert(settings)
    output = port_beside(path)
    if ascend_target(settings):  # It is a CMake project of its own.
        output = path.parent / f"{path.stem}-ascend" / Path(conversion.main.name).name
    for name in (output.name, *conversion.support_headers, *(f.name for f in conversion.files)):
        request.inside(output.parent / name)
    try:
        write_conversion(conversion, output, overwrite=bool(request.body.get("overwrite")))
    except WouldOverwrite as error:
        raise changed_on_disk(error.path.name) from None
    output.touch()  # The side panel goes by its time, and it may have needed no change.
    return request.name(output)


def _write_project(request: Request, member: Member) -> dict[str, Any]:
    """As `workbench convert` does it: edits that were made in the copy are merged, never lost."""
    output = request.inside(port_folder(member.root, request.root))
    name = f"{request.name(output)}/"
    if output.exists() and not (output / RECORD).exists() and any(output.iterdir()):
        raise WorkbenchError(f"{name} is in the way of the port, and is not one; rename it")
    conversion = convert_project(member.project, request.tell)
    found = write_project(member.project, conversion, output, lambda _: None)
    (output / RECORD).touch()
    request.tell('to build it on a machine with no ROCm, first run: eval "$(workbench env)"')
    shown = LiveSource(request.path).convert(member.settings).main
    findings = findings_for(request, shown, (*found, *conversion.findings))
    return {"names": [name], "findings": findings}
