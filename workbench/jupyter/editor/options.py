"""The targets and rules that the editor's check boxes set, and the file that keeps them."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from workbench.files import write_atomically
from workbench.jupyter.editor.places import saved_port
from workbench.jupyter.editor.request import Request, field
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

OPTIONS = ("arch", "enable", "disable")


def options_of(settings: Settings) -> dict[str, list[str]]:
    return {name: list(getattr(settings, name)) for name in OPTIONS}


def settings_for(path: Path, data: Mapping[str, Any]) -> Settings:
    """The project's settings, with the editor's options in place of the saved ones."""
    options = field(data, "options", dict)
    cleared = replace(load_settings(path), enable=(), disable=())
    return with_options(cleared, {name: field(options, name, list) for name in OPTIONS})


def member_for(request: Request, data: Mapping[str, Any]) -> Member:
    """The request's file in its project, with the options in `data`, and its text if it has one."""
    settings = settings_for(request.path, data)
    if saved_port(request):  # Its sources are HIP, so it takes such a target to read them.
        amd = (target.name for target in settings.targets if target.vendor == "amd")
        settings = replace(settings, reference_arch=next(amd, settings.reference_arch))
    return Member(request.path, request.root, settings, data.get("text"))


def options_file(request: Request) -> Path:
    """Where the options are saved."""
    existing = find_settings_file(request.path)
    is_ours = existing and request.holds(existing)
    return (
        existing if existing and is_ours else project_root(request.path, request.root) / FILE_NAME
    )


def save_options(request: Request, settings: Settings) -> None:
    file, options = options_file(request), dict(options_of(settings))
    if find_settings_file(request.path) not in (None, file):
        # That file is not the server's to change: a new one takes over all that it says.
        values = {one.name: getattr(settings, one.name) for one in fields(Settings)}
        options |= {k: value for k, value in values.items() if value != getattr(Settings(), k)}
        write_atomically(request.inside(file), b"version = %d\n" % VERSION)
    save_settings(file.parent, **options)
