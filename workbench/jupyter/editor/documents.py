"""Open, convert and save one source file. A draft is its text, options and choices, unsaved."""

import base64
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from workbench.convert import Conversion, ConvertedFile, all_rules
from workbench.convert.choices import (
    Choices,
    choices_path,
    load_choices,
    misfit_finding,
    save_choices,
)
from workbench.convert.hand_edits import apply_hand_edits, record_hand_edits
from workbench.errors import WorkbenchError
from workbench.files import SourceText, read_source, write_atomically
from workbench.findings import Finding
from workbench.includes import include_spellings
from workbench.jupyter.editor.line_ends import with_line_ends_of
from workbench.jupyter.editor.places import port_beside, port_folder, saved_port
from workbench.jupyter.editor.request import Request, changed_on_disk, field
from workbench.jupyter.live import LiveSource, port_targets
from workbench.jupyter.view import findings_in, view_of
from workbench.project.member import Member, project_root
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
_NO_OPTIONS: dict[str, Any] = dict.fromkeys(_OPTIONS, ())
_OPEN_FILES = 4


class _OpenFile(LiveSource):
    """Finding a file's flags takes a walk through its project: too dear for a keystroke."""

    _flags: tuple[object, Settings] | None = None
    port_name = ""
    """Where Save port would write its port to HIP."""

    def settings(self, request: Request, draft: Mapping[str, Any]) -> Settings:
        chosen, text = settings_for(self.path, draft), field(draft, "text", str)
        options = {name: getattr(chosen, name) for name in _OPTIONS}
        key = (draft.get("look"), include_spellings(text), replace(chosen, **_NO_OPTIONS))
        if not self._flags or self._flags[0] != key:
            member = Member(self.path, request.root, chosen, text)
            self._flags = key, member.settings
            folder = port_folder(member.root, request.root).name
            in_copy = f"{folder}/{self.path.relative_to(member.root)}"
            self.port_name = in_copy if member.has_build_file else port_beside(self.path).name
        return replace(self._flags[1], **options)


_sources: dict[Path, _OpenFile] = {}


def read(request: Request) -> dict[str, str]:
    return {"text": read_source(request.path).text}


def encode(request: Request) -> dict[str, str]:
    """The editor's text as the bytes to save, in the encoding and line ends that it has."""
    path = request.path
    form = read_source(path) if path.exists() else SourceText("")
    try:
        data = form.encode(with_line_ends_of(form.text, field(request.body, "text", str)))
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise WorkbenchError(f"{path.name} is {form.encoding}, which lacks {character!r}") from None
    return {"base64": base64.b64encode(data).decode()}


def open_document(request: Request) -> dict[str, Any]:
    options, choices = _options_of(load_settings(request.path)), load_choices(request.path)
    root, port = project_root(request.path, request.root), saved_port(request)
    return {
        "savedPort": port and port._asdict(),
        "project": request.name(root),
        "settingsFile": str(find_settings_file(request.path) or root / FILE_NAME),
        "options": options,
        "choices": choices.to_json(),
        "stamp": {"options": digest(options), "choices": digest(choices)},
        "rules": [{"id": one.id, "kind": one.kind, "summary": one.summary} for one in all_rules()],
        "targets": [{"name": name, "summary": text} for name, text in port_targets().items()],
    }


def convert(request: Request) -> dict[str, Any]:
    draft = field(request.body, "draft", dict)
    choices = _choices(draft)
    if request.body.get("edited"):
        choices = _with_typed_output(request, choices, field(request.body, "edited", dict))
    conversion = convert_draft(request, draft, choices)
    view, name = view_of(conversion), request.path.name
    if saved_port(request):
        view["titles"]["source"] = f"HIP · {name}"
    elif view["takesChoices"]:
        view["titles"]["output"] = f"HIP · {_sources[request.path].port_name}"
    view["findings"] = findings_for(request, conversion.main, conversion.findings)
    misfits = {misfit_finding(conversion.main, edit).message: edit for edit in choices.hand_edits}
    for finding in view["findings"]:
        if finding["file"] is None and finding["message"] in misfits:
            finding["handEdit"] = misfits[finding["message"]].id
    return {"view": view, "choices": choices.to_json(), "relevant": _sources[request.path].rules}


def findings_for(
    request: Request, file: ConvertedFile, findings: Iterable[Finding]
) -> list[dict[str, Any]]:
    """One that is about another file has a `path`, if the editor can open that."""
    placed, folder = findings_in(file, findings), request.path.parent
    for finding in (one for one in placed if one["file"]):
        other = Path(os.path.normpath(folder / finding["file"]))
        if other.is_file() and other.is_relative_to(request.root) and request.holds(other):
            finding |= {"file": os.path.relpath(other, folder), "path": request.name(other)}
    return placed


def convert_draft(
    request: Request, draft: Mapping[str, Any], choices: Choices | None = None
) -> Conversion:
    path = request.path
    _sources[path] = source = _sources.pop(path, None) or _OpenFile(path)
    if len(_sources) > _OPEN_FILES:
        del _sources[next(iter(_sources))]
    text = field(draft, "text", str)
    return source.convert(source.settings(request, draft), text, choices or _choices(draft))


def settings_for(path: Path, data: Mapping[str, Any]) -> Settings:
    """The project's settings, with the editor's options in place of the saved ones."""
    options = field(data, "options", dict)
    cleared = replace(load_settings(path), enable=(), disable=())
    return with_options(cleared, {name: field(options, name, list) for name in _OPTIONS})


def member_for(request: Request, data: Mapping[str, Any]) -> Member:
    """The request's file in its project, with the options in `data`, and its text if it has one."""
    settings = settings_for(request.path, data)
    if saved_port(request):  # Its sources are HIP, so it takes such a target to read them.
        amd = (target.name for target in settings.targets if target.vendor == "amd")
        settings = replace(settings, reference_arch=next(amd, settings.reference_arch))
    return Member(request.path, request.root, settings, data.get("text"))


def save(request: Request) -> dict[str, Any]:
    """Options belong to the project, so only an editor that has changed them writes them."""
    path, settings = request.path, settings_for(request.path, request.body)
    options, choices = _options_of(settings), _choices(request.body)
    stamp = field(request.body, "stamp", dict)
    known_options, known_choices = field(stamp, "options", str), field(stamp, "choices", str)
    writes_options = digest(options) != known_options
    request.inside(choices_path(path))
    if not request.body.get("overwrite"):
        if digest(load_choices(path)) not in (known_choices, digest(choices)):
            raise changed_on_disk(choices_path(path).name)
        on_disk = digest(_options_of(load_settings(path)))
        if writes_options and on_disk not in (known_options, digest(options)):
            raise changed_on_disk(FILE_NAME)
    if request.body.get("overwrite") or choices != load_choices(path):
        save_choices(path, choices)
    if writes_options:
        _save_options(request, settings)
    return {"stamp": {"options": digest(options), "choices": digest(choices)}}


def _options_of(settings: Settings) -> dict[str, list[str]]:
    return {name: list(getattr(settings, name)) for name in _OPTIONS}


def _choices(data: Mapping[str, Any]) -> Choices:
    return Choices.from_json(field(data, "choices", dict))


def _with_typed_output(request: Request, choices: Choices, edited: Mapping[str, Any]) -> Choices:
    """`choices`, with the hand edits that give the port as it was typed over an earlier draft."""
    draft = field(edited, "draft", dict)
    earlier = _choices(draft)
    by_rules = convert_draft(request, draft, Choices(earlier.rejected)).main
    _, misfits = apply_hand_edits(by_rules, earlier.hand_edits)
    typed = record_hand_edits(by_rules, field(edited, "output", str))
    dropped = set(earlier.hand_edits) - set(choices.hand_edits)
    return replace(choices, hand_edits=tuple(e for e in (*typed, *misfits) if e not in dropped))


def _save_options(request: Request, settings: Settings) -> None:
    path, options = request.path, dict(_options_of(settings))
    existing = find_settings_file(path)
    is_ours = existing and request.holds(existing)
    start = path if is_ours else project_root(path, request.root)
    if existing and not is_ours:
        # That file is not the server's to change: a new one takes over all that it says.
        values = {one.name: getattr(settings, one.name) for one in fields(Settings)}
        options |= {k: value for k, value in values.items() if value != getattr(Settings(), k)}
        write_atomically(request.inside(start / FILE_NAME), b"version = %d\n" % VERSION)
    save_settings(start, **options)
