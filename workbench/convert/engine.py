"""Collect every rule's results once; apply any choice of rules and targets with no new parse."""

import gc
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from workbench.analysis.program import Passes
from workbench.analysis.views import Patch
from workbench.convert.application import Application, Choice
from workbench.convert.collect import Collected
from workbench.convert.edits import as_patch
from workbench.convert.model import Conversion
from workbench.convert.rule import Rule
from workbench.convert.rules import all_rules, enabled_rules
from workbench.convert.store.choices import Decided, softened
from workbench.convert.store.decisions import Choices
from workbench.convert.store.hand_edits import with_hand_edits
from workbench.convert.store.sources import load_choices
from workbench.convert.unit import Unit
from workbench.errors import WorkbenchError
from workbench.settings import Settings
from workbench.source.includes import find_sources
from workbench.source.tokens import SourceFile
from workbench.targets import Language
from workbench.toolchain.parallel import in_background


class Analysis:
    """What every rule would do to one file and its local headers."""

    def __init__(self, unit: Unit, enabled: frozenset[str]) -> None:
        self.language: Language = unit.language
        self._unit, self._sources, self._files = unit, unit.sources, unit.files
        self._collected = Collected()
        self._unchecked: list[Rule] = []
        for rule in all_rules():
            if rule.kind == "safe" or (rule.kind == "opt-in" and rule.id in enabled):
                self._collected.run(rule, unit)
            else:
                self._unchecked.append(rule)
        self._unchecked.sort(key=lambda rule: rule.kind == "report")

    def check(self) -> Self:
        """Run the rules that leave the port as it is, while clang parses that."""
        if self._unchecked:
            unit, is_cuda = self._unit, self.language == "cuda"
            with limits(self._files[0].path):
                parse = partial(unit.parse, "hip", self._default_port()) if is_cuda else Passes
                with in_background(parse) as unit.parsed_port:
                    for rule in self._unchecked.copy():
                        self._collected.run(rule, unit)
                        self._unchecked.remove(rule)
                unit.release()
        return self

    def _default_port(self) -> list[Patch]:
        """For a parse in the place of the input, where local headers keep their names."""
        default = Application(self._sources, self._collected, Choice.of(Settings()))
        return [
            as_patch(edit, file, port.text)
            for file, port in default.applied.items()
            for edit in port.edits
            if edit.rule != "local-headers"
        ]

    @property
    def rules(self) -> frozenset[str]:
        """The rules that have a change or a finding here, whether they are on or off."""
        found = self._collected
        changing = (one.rule for proposals in found.proposals.values() for one in proposals)
        return frozenset((*changing, *(rule for rule, _ in (*found.reports, *found.requirements))))

    def apply(
        self, settings: Settings, rejected: Iterable[str] = (), *, choices: Choices | None = None
    ) -> Conversion:
        """Only the rules and targets of `settings` matter here. `rejected` holds ids of edits.

        The choices saved beside each file are honoured; `choices` stands in for the main file's.
        """
        decided = [self.decided(choices), *(self.decided(None, file) for file in self._files[1:])]
        rejected = set(rejected).union(*(one.rejected for one in decided))
        with limits(self._files[0].path):
            applied = Application(self._sources, self._collected, Choice.of(settings, rejected))
            conversion = applied.conversion()
        files, findings = list(conversion.files), conversion.findings
        for index, (file, own) in enumerate(zip(files, decided, strict=False)):
            if own.choices:
                files[index] = file = with_hand_edits(file, own.choices.hand_edits)
                findings = (*softened(findings, file), *(found for _, found in own.conflicts(file)))
        return replace(conversion, files=tuple(files), findings=findings)

    def decided(self, choices: Choices | None, file: SourceFile | None = None) -> Decided:
        """`choices`, or else the saved ones, for the main file or for `file`."""
        file = file or self._files[0]
        choices = load_choices(file.path, file.text) if choices is None else choices
        return Decided(choices, file, self._collected.proposals.get(file, ()))


@contextmanager
def limits(path: Path) -> Iterator[None]:
    """Tokens are many and live long, so looking for garbage among them only costs time.

    A thread that starts clang makes hundreds of system calls, and waits for its turn after each.
    """
    collects, interval = gc.isenabled(), sys.getswitchinterval()
    gc.disable()
    sys.setswitchinterval(1e-4)
    try:
        yield
    except RecursionError:
        raise WorkbenchError(f"{path} has an expression that is nested too deeply") from None
    finally:
        if collects:
            gc.enable()
            sys.setswitchinterval(interval)


def analyze(
    path: Path | str,
    settings: Settings,
    *,
    text: str | None = None,
    root: Path | None = None,
    parse: bool = True,
    check: bool = True,
) -> Analysis:
    """Run every rule on a file, or on `text` as if it were that file.

    With `root`, output names mirror that folder. Without `parse`, the result is a quick first one
    for a person who is typing: it has the changes that tokens decide, and no findings. Without
    `check`, the port is final, but most findings wait for `Analysis.check`.
    """
    enabled = enabled_rules(settings)
    with limits(Path(path)):
        unit = Unit(find_sources(Path(path), text, settings, root), settings, is_parsed=parse)
        unit.convert_text = partial(_convert_text, Path(path), settings, parse)
        analysis = Analysis(unit, enabled)
        return analysis.check() if parse and check else analysis


def _convert_text(
    holder: Path, settings: Settings, parse: bool, text: str, defines: Sequence[str]
) -> Conversion:
    own = Settings(
        arch=settings.arch,
        include_dirs=settings.include_dirs,
        defines=tuple(defines),
        disable=("software-textures",),  # hipRTC cannot include their headers.
    )
    path = holder.with_name(f"{holder.name}.text.cu")
    return analyze(path, own, text=text, parse=parse).apply(own)


def convert(path: Path | str, settings: Settings, *, text: str | None = None) -> Conversion:
    return analyze(path, settings, text=text).apply(settings)
