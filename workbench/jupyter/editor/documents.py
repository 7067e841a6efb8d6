"""Open, save and move one source file with its choices."""

import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from workbench.convert import all_rules
from workbench.convert.store.mirror import conflicts_in, move_port
from workbench.convert.store.records import Records
from workbench.convert.store.sources import move_choices, save_choices, stored_files
from workbench.convert.store.tracking import merged, plain
from workbench.errors import WorkbenchError
from workbench.files import SourceText, read_source, write_if_different
from workbench.jupyter.editor.drafts import choices_in, saved_choices
from workbench.jupyter.editor.line_ends import with_line_ends_of
from workbench.jupyter.editor.options import options_file, options_of, save_options, settings_for
from workbench.jupyter.editor.places import port_beside, saved_port
from workbench.jupyter.editor.request import Request, changed_on_disk, field
from workbench.jupyter.live import is_common, port_targets
from workbench.project.member import project_root
from workbench.settings_file import FILE_NAME, load_settings


def read(request: Request) -> dict[str, str]:
    return {"text": read_source(request.path).text}


def store(request: Request) -> None:
    """In the encoding and the line ends that the file has, and whole or not at all."""
    path = request.path
    if path.exists() and not os.access(path, os.W_OK):
        raise WorkbenchError(f"{path.name} is read-only")
    form = read_source(path) if path.exists() else SourceText("")
    try:
        data = form.encode(with_line_ends_of(form.text, field(request.body, "text", str)))
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise WorkbenchError(f"{path.name} is {form.encoding}, which lacks {character!r}") from None
    write_if_different(path, data)


def merge(request: Request) -> dict[str, str | None]:
    """The file's text, and that with the editor's changes to `base`, unless the two clash."""
    on_disk = plain(read_source(request.path).text)
    base, text = field(request.body, "base", str), field(request.body, "text", str)
    both = merged(base, text, on_disk)
    return {"onDisk": on_disk, "merged": None if conflicts_in(both) else both}


def open_document(request: Request) -> dict[str, Any]:
    root, port = project_root(request.path, request.root), saved_port(request)
    settings = load_settings(request.path)
    return {
        "savedPort": port and port._asdict(),
        "project": request.name(root),
        "settingsFile": request.name(options_file(request)),
        "options": options_of(settings),
        "choices": asdict(saved_choices(request.path)),
        "rules": [{"id": one.id, "kind": one.kind, "summary": one.summary} for one in all_rules()],
        "targets": [
            {"name": name, "summary": text, "isCommon": is_common(name, settings)}
            for name, text in port_targets(settings).items()
        ],
    }


def save(request: Request) -> None:
    """Options belong to the project, so only an editor that has changed them writes them.

    Choices that others have saved since this editor had those in `known` are kept.
    """
    path, body, choices = request.path, request.body, choices_in(request.body)
    settings, known_options = settings_for(path, body), field(body, "knownOptions", dict)
    writes_options = options_of(settings) != known_options
    is_as_known = options_of(load_settings(path)) in (known_options, options_of(settings))
    if writes_options and not is_as_known and not body.get("overwrite"):
        raise changed_on_disk(FILE_NAME)
    records = Records(path.parent, "sources")
    request.inside(records.path(path.name))
    if choices or stored_files(path):
        with records.locked():
            known = set(field(body, "known", list))
            save_choices(path, choices.merged_with(saved_choices(path), known))
    if writes_options:
        save_options(request, settings)


def save_copy(request: Request) -> bool:
    """After Save As. False if the file is no copy of the text that the choices are about."""
    path, choices = request.path, choices_in(request.body)
    if plain(read_source(path).text) != choices.base:
        return False
    request.inside(Records(path.parent, "sources").path(path.name))
    save_choices(path, choices)
    return True


def copied(request: Request) -> None:
    """After Duplicate or Paste, the copy gets the saved choices of its original."""
    old, new = _origin(request), request.path
    if choices := saved_choices(old):
        request.inside(Records(new.parent, "sources").path(new.name))
        save_choices(new, choices)


def _origin(request: Request) -> Path:
    return replace(request, body={"path": request.body.get("from")}).path


def moved(request: Request) -> None:
    """Choices follow a source that was renamed or moved, and so does the port beside it."""
    old, new = _origin(request), request.path
    request.inside(Records(new.parent, "sources").path(new.name))
    move_choices(old, new)
    move_port(request.inside(port_beside(old)), request.inside(port_beside(new)))
