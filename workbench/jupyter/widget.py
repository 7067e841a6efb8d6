"""A source beside its port in a notebook, with check boxes for the rules and the targets."""

import os
from collections.abc import Iterable
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets
from IPython.display import DisplayHandle, display

from workbench import api
from workbench.api.kernels.program import Program
from workbench.convert import all_rules, enabled_rules, write_conversion
from workbench.errors import WorkbenchError
from workbench.jupyter.html import register_reports, view_html
from workbench.jupyter.live import LiveSource, port_targets
from workbench.jupyter.running import Runs, run_and_tell, write_to_cell
from workbench.jupyter.view import MIME_TYPE, view_of
from workbench.settings import Settings
from workbench.settings_file import load_settings
from workbench.targets import get_target
from workbench.verify import Report


class _Controls(ipywidgets.VBox):  # type: ignore[misc]
    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """A static viewer has no widgets. The view below them says what they were set to."""
        note = "Run this cell in Jupyter to switch rules and targets."
        bundle: dict[str, Any] = super()._repr_mimebundle_(**options)
        return bundle | {"text/plain": note, "text/html": f"<p><i>{note}</i></p>"}


class PortWidget:
    """Shows the file at `path` beside its port. `options` are those of `workbench.toml`.

    `rules` and `targets` hold the check boxes by name, and the methods use what is ticked. The view
    is an ordinary output, so a saved notebook keeps it with no widget state.
    """

    def __init__(self, path: str | os.PathLike[str], **options: Any) -> None:
        register_reports()
        self.path = Path(path)
        self._base = load_settings(self.path, **options)
        self._source = LiveSource(self.path)
        self._views: list[DisplayHandle] = []
        self.conversion = self._source.convert(self._base)
        on = enabled_rules(self._base)
        self.rules = {one.id: _box(one.id, one.summary, one.id in on) for one in all_rules()}
        self.targets = {
            name: _box(name, summary, name in self._base.arch)
            for name, summary in port_targets().items()
        }
        if not any(box.value for box in self.targets.values()):
            self.targets[Settings().arch[0]].value = True
        for box in (*self.rules.values(), *self.targets.values()):
            box.observe(self._toggled, "value")
        self._notice = ipywidgets.HTML()
        self.controls = self._lay_out()

    @property
    def settings(self) -> Settings:
        default = enabled_rules(Settings())
        on = {name for name, box in self.rules.items() if box.value}
        arch = tuple(name for name, box in self.targets.items() if box.value)
        enable, disable = tuple(sorted(on - default)), tuple(sorted(default - on))
        return replace(self._base, arch=arch, enable=enable, disable=disable)

    def refresh(self) -> None:
        """Convert again, and update the views. It notices a file that has changed."""
        self.conversion = self._source.convert(self.settings)
        bundle = self._bundle() if self._views else None
        for view in self._views:
            view.update(bundle, raw=True)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the port, and the headers that it needs."""
        self.refresh()
        written = write_conversion(self.conversion, Path(path), overwrite=overwrite)
        print(f"wrote {', '.join(map(str, written))}")

    def compile(self, output: str | os.PathLike[str]) -> None:
        """Build one program with real code for every ticked target."""
        for warning in api.compile(self.path, output, settings=self.settings):
            print(warning)
        print(f"compiled {output} for {', '.join(self.settings.arch)}")

    def run(self, *args: object) -> Runs:
        """Run the port on every ticked target, and show what it prints."""
        words = list(map(str, args))
        return Runs(
            (arch, run_and_tell(self._program(arch), words, None, write_to_cell))
            for arch in self.settings.arch
        )

    def verify(self, *args: object) -> Report:
        """Compare the port, on every ticked target, with the CUDA original."""
        self.refresh()
        return api.verify(self.path, args, settings=self.settings)

    def _ipython_display_(self) -> None:
        display(self.controls)
        if view := display(self._bundle(), raw=True, display_id=True):
            self._views.append(view)

    def _program(self, arch: str) -> Program:
        self.refresh()
        return Program([self.path], get_target(arch), self.settings)

    def _bundle(self) -> dict[str, Any]:
        view = view_of(self.conversion)
        text = "\n".join([self.conversion.main.converted, *map(str, self.conversion.findings)])
        return {MIME_TYPE: view, "text/html": view_html(view), "text/plain": text}

    def _toggled(self, change: dict[str, Any]) -> None:
        if not self.settings.arch:
            change["owner"].value = True  # One target must stay.
            return
        try:
            self.refresh()
            self._notice.value = ""
        except WorkbenchError as error:  # Jupyter would show it in its log only.
            self._notice.value = f"<b>✖ {escape(str(error))}</b>"

    def _lay_out(self) -> _Controls:
        relevant = {*self._source.rules, *self._base.enable, *self._base.disable}
        rules = [box for name, box in self.rules.items() if name in relevant]
        others = [box for name, box in self.rules.items() if name not in relevant]
        rest = ipywidgets.Accordion(
            [_row("", others)], titles=["Rules that do not touch this file"]
        )
        targets = _row("Targets", self.targets.values())
        return _Controls([targets, _row("Rules", rules), rest, self._notice])


def _box(name: str, summary: str, value: bool) -> ipywidgets.Checkbox:
    layout = {"width": "auto", "margin": "0 14px 0 0"}
    return ipywidgets.Checkbox(
        value, description=name, tooltip=summary, indent=False, layout=layout
    )


def _row(title: str, boxes: Iterable[ipywidgets.Checkbox]) -> ipywidgets.HBox:
    label = ipywidgets.HTML(f"<b>{title}</b>", layout={"min_width": "60px", "margin": "0"})
    return ipywidgets.HBox([label, ipywidgets.HBox(list(boxes), layout={"flex_flow": "row wrap"})])
