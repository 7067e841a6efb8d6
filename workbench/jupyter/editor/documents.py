"""Open, convert and save one source file. A draft is its text, options and choices, unsaved."""

import base64
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from workbench.convert import Conversion, all_rules, write_conversion
from workbench.convert.choices import (
    Choices,
    choices_path,
    load_choices,
    misfit_finding,
    save_choices,
)
from workbench.convert.hand_edits import apply_hand_edits, record_hand_edits
from workbench.convert.output import WouldOverwrite
from workbench.errors import WorkbenchError
from workbench.files import SourceText, read_source, write_atomically
from workbench.jupyter.editor.request import Refusal, Request, field
from workbench.jupyter.live import LiveSource, ascend_target, port_targets
from workbench.jupyter.view import view_of
from workbench.settings import Settings
from workbench.settings_file import (
    FILE_NAME,
    VERSION,
    find_settings_file,
    load_settings,
    save_settings,
    with_options,
)
from workbench.toolchain.cache import digest

_OPTIONS = ("arch", "enable", "disable")
_CONFLICT = 409
_OPEN_FILES = 4

_sources: dict[Path, LiveSource] = {}


def read(request: Request) -> dict[str, str]:
    return {"text": read_source(request.path).text}


def encode(request: Request) -> dict[str, str]:
    """The editor's text as the bytes to save, in the encoding that the file has."""
    path = request.path
    form = read_source(path) if path.exists() else SourceText("")
    try:
        data = form.encode(field(request.body, "text", str))
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise WorkbenchError(f"{path.name} is {form.encoding}, which lacks {character!r}") from None
    return {"base64": base64.b64encode(data).decode()}


def open_document(request: Request) -> dict[str, Any]:
    options, choices = _options_of(load_settings(request.path)), load_choices(request.path)
    return {
        "options": options,
        "choices": choices.to_json(),
        "stamp": f"{digest(options)} {digest(choices)}",
        "rules": [{"id": one.id, "kind": one.kind, "summary": one.summary} for one in all_rules()],
        "targets": [{"name": name, "summary": text} for name, text in port_targets().items()],
    }


def convert(request: Request) -> dict[str, Any]:
    draft = field(request.body, "draft", dict)
    choices = _choices(draft)
    if request.body.get("edited"):
        choices = _with_typed_output(request.path, choices, field(request.body, "edited", dict))
    conversion = convert_draft(request.path, draft, choices)
    view = view_of(conversion)
    misfits = {misfit_finding(conversion.main, edit).message: edit for edit in choices.hand_edits}
    for finding in view["findings"]:
        if finding["file"] is None and finding["message"] in misfits:
            finding["handEdit"] = misfits[finding["message"]].id
    return {"view": view, "choices": choices.to_json(), "relevant": _sources[request.path].rules}


def convert_draft(
    path: Path, draft: Mapping[str, Any], choices: Choices | None = None
) -> Conversion:
    _sources[path] = source = _sources.pop(path, None) or LiveSource(path)
    if len(_sources) > _OPEN_FILES:
        del _sources[next(iter(_sources))]
    text = field(draft, "text", str)
    return source.convert(settings_for(path, draft), text, choices or _choices(draft))


def settings_for(path: Path, data: Mapping[str, Any]) -> Settings:
    """The project's settings, with the editor's options in place of the saved ones."""
    options = field(data, "options", dict)
    cleared = replace(load_settings(path), enable=(), disable=())
    return with_options(cleared, {name: field(options, name, list) for name in _OPTIONS})


def save(request: Request) -> dict[str, str]:
    """Options belong to the project, so only an editor that has changed them writes them."""
    path, settings = request.path, settings_for(request.path, request.body)
    options, choices = _options_of(settings), _choices(request.body)
    known_options, _, known_choices = field(request.body, "stamp", str).partition(" ")
    writes_options = digest(options) != known_options
    request.inside(choices_path(path))
    if not request.body.get("overwrite"):
        if digest(load_choices(path)) not in (known_choices, digest(choices)):
            raise _changed(choices_path(path).name)
        on_disk = digest(_options_of(load_settings(path)))
        if writes_options and on_disk not in (known_options, digest(options)):
            raise _changed(FILE_NAME)
    save_choices(path, choices)
    if writes_options:
        _save_options(request, settings)
    return {"stamp": f"{digest(options)} {digest(choices)}"}


def write_port(request: Request) -> dict[str, str]:
    path, settings = request.path, settings_for(request.path, request.body)
    conversion = LiveSource(path).convert(settings)
    output = path.with_name(Path(conversion.main.name).name)
    if ascend_target(settings):  # It is a CMake project of its own.
        output = path.parent / f"{path.stem}-ascend" / output.name
    elif output == path:  # A header keeps its name.
        output = path.with_suffix(f".hip{path.suffix}")
    for name in (output.name, *conversion.support_headers, *(f.name for f in conversion.files)):
        request.inside(output.parent / name)
    try:
        write_conversion(conversion, output, overwrite=bool(request.body.get("overwrite")))
    except WouldOverwrite as error:
        raise _changed(error.path.name) from None
    return {"name": str(output.relative_to(path.parent))}


def _changed(name: str) -> Refusal:
    return Refusal(_CONFLICT, f"{name} has changes that this editor did not make. Overwrite them?")


def _options_of(settings: Settings) -> dict[str, list[str]]:
    return {name: list(getattr(settings, name)) for name in _OPTIONS}


def _choices(data: Mapping[str, Any]) -> Choices:
    return Choices.from_json(field(data, "choices", dict))


def _with_typed_output(path: Path, choices: Choices, edited: Mapping[str, Any]) -> Choices:
    """`choices`, with the hand edits that give the port as it was typed over an earlier draft."""
    draft = field(edited, "draft", dict)
    earlier = _choices(draft)
    by_rules = convert_draft(path, draft, Choices(earlier.rejected)).main
    _, misfits = apply_hand_edits(by_rules, earlier.hand_edits)
    typed = record_hand_edits(by_rules, field(edited, "output", str))
    dropped = set(earlier.hand_edits) - set(choices.hand_edits)
    return replace(choices, hand_edits=tuple(e for e in (*typed, *misfits) if e not in dropped))


def _save_options(request: Request, settings: Settings) -> None:
    path, options = request.path, dict(_options_of(settings))
    existing = find_settings_file(path)
    if existing and not request.holds(existing):
        # That file is not the server's to change: a new one takes over all that it says.
        values = {one.name: getattr(settings, one.name) for one in fields(Settings)}
        options |= {k: value for k, value in values.items() if value != getattr(Settings(), k)}
        write_atomically(request.inside(path.with_name(FILE_NAME)), b"version = %d\n" % VERSION)
    save_settings(path, **options)
