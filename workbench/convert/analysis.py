"""Collect every rule's results once; apply any choice of rules and targets with no new parse."""

import gc
import threading
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate
from pathlib import Path

from workbench.convert import edits, prologue
from workbench.convert.choices import Choices, load_choices, with_hand_edits
from workbench.convert.collect import Collected, edit_id
from workbench.convert.edits import Applied, Proposal
from workbench.convert.headers import HIP_RUNTIME
from workbench.convert.model import Conversion, ConvertedFile, Edit
from workbench.convert.rule import Change, Report, When, replacement, report
from workbench.convert.rules import all_rules, enabled_rules
from workbench.convert.silencing import is_silenced
from workbench.convert.sources import Sources, find_sources
from workbench.convert.support import relative_name, support_headers, support_name
from workbench.convert.tokens import SourceFile, Span, Token, Where
from workbench.convert.unit import Port, Unit
from workbench.errors import WorkbenchError
from workbench.files import SourceText
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.targets import DEFAULT_ARCH, Language, Target, get_target

_HEADER_RULE = "local-headers"

_one_at_a_time = threading.RLock()
"""Parsed files are kept for the next parse, and libclang's trees are not thread-safe."""


@dataclass(frozen=True)
class _Choice:
    rules: frozenset[str]
    targets: tuple[Target, ...]
    rejected: frozenset[str]

    def allows(self, rule: str, when: When) -> bool:
        return (
            (rule in self.rules or rule in when.off)
            and self.rules.issuperset(when.on)
            and self.rules.isdisjoint(when.off)
            and (not when.target or any(map(when.target, self.targets)))
        )


@dataclass(frozen=True)
class _Need:
    rule: str
    reason: str
    user: Token | None


class Analysis:
    """What every rule would do to one file and its local headers."""

    def __init__(self, unit: Unit, collected: Collected) -> None:
        self.language: Language = unit.language
        self._sources, self._files, self._collected = unit.sources, unit.files, collected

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
        saved = {
            str(file.path): choices
            if choices and file is self._files[0]
            else load_choices(file.path)
            for file in self._files
        }
        rejected = {*rejected, *(id_ for one in saved.values() for id_ in one.rejected)}
        targets = tuple(target for target in settings.targets if target.vendor == "amd")
        rules = enabled_rules(settings)
        choice = _Choice(rules, targets or (get_target(DEFAULT_ARCH),), frozenset(rejected))
        files = self._files if _HEADER_RULE in rules else self._files[:1]
        with _limits(files[0].path):
            applied, support = self._apply(files, choice)
            converted = tuple(self._converted(file, applied[file], choice) for file in files)
            findings = self._findings(applied, choice)
        return with_hand_edits(Conversion(converted, support_headers(support), findings), saved)

    def _apply(
        self, files: list[SourceFile], choice: _Choice
    ) -> tuple[dict[SourceFile, Applied], set[str]]:
        chosen = {file: self._proposals(file, choice, rejected=False) for file in files}
        applied = {file: edits.apply_changes(file, chosen[file]) for file in files}
        used = [found for file in files for found in chosen[file] if found in applied[file].used]
        support = {self._collected.included_support.get(found) for found in used}
        support |= {support_name(found.header or "") for f in files for found in f.directives}
        for file, needs in self._needs(used, choice).items():
            if file in applied:
                added = {header: self._include(file, header, needs[header]) for header in needs}
                kept = {
                    name: found for name, found in added.items() if found.id not in choice.rejected
                }
                support |= set(map(support_name, kept))
                includes = [kept[header] for header in sorted(kept, key=_include_order)]
                applied[file] = edits.apply_changes(file, includes + chosen[file])
        return applied, set(filter(None, support))

    def _proposals(self, file: SourceFile, choice: _Choice, *, rejected: bool) -> list[Proposal]:
        return [
            found
            for found in self._collected.proposals.get(file, ())
            if (found.id in choice.rejected) == rejected
            and choice.allows(found.rule, found.change.when)
        ]

    def _needs(
        self, used: list[Proposal], choice: _Choice
    ) -> dict[SourceFile, dict[str, list[_Need]]]:
        wanted = [
            (found.file, found.header, _Need(rule, found.reason, None))
            for rule, found in self._collected.requirements
            if choice.allows(rule, found.when)
        ]
        for proposal in used:
            where = proposal.change.replacements[0].span
            for header in proposal.change.needs:
                need = _Need(
                    proposal.rule, proposal.change.reason, where.file.token_at(where.start)
                )
                wanted.append((where.file, header, need))
        needs: dict[SourceFile, dict[str, list[_Need]]] = {}
        host_of = cache(lambda file: prologue.includer_at_file_scope(file, self._sources))
        lacks = cache(lambda file, header: header == HIP_RUNTIME or not _includes(file, header))
        for file, header, need in wanted:
            host = host_of(file)
            if lacks(host, header) and not (
                header == HIP_RUNTIME and prologue.leading_runtime(host, self._sources)
            ):
                entry = need if host is file else replace(need, user=None)
                needs.setdefault(host, {}).setdefault(header, []).append(entry)
        return needs

    def _include(self, file: SourceFile, header: str, needs: list[_Need]) -> Proposal:
        offset = prologue.include_offset(file, self._sources, [need.user for need in needs])
        name = f"<{header}>"
        if header.startswith("cuda_compat/"):
            name = f'"{relative_name(header, self._sources.output_names[file])}"'
        start = file.newline if offset and file.text[offset - 1] not in "\r\n" else ""
        line = replacement(Span(file, offset, offset), f"{start}#include {name}{file.newline}")
        change = Change((line,), needs[0].reason, priority=100)
        return Proposal(edit_id(file.path.name, header), needs[0].rule, change)

    def _converted(self, file: SourceFile, applied: Applied, choice: _Choice) -> ConvertedFile:
        rejected = []
        for found in self._proposals(file, choice, rejected=True) if choice.rejected else ():
            where = found.change.replacements[0].span
            start, end = _ported(applied, where)
            places = where.start, where.end, start, end
            rejected.append(Edit(found.id, found.rule, found.change.reason, *places))
        return ConvertedFile(
            str(file.path),
            self._sources.output_names[file],
            file.text,
            applied.text,
            tuple(applied.edits),
            edits.line_map(file, applied),
            tuple(rejected),
            file.form.encoding,
            file.form.bom,
        )

    def _findings(self, applied: dict[SourceFile, Applied], choice: _Choice) -> tuple[Finding, ...]:
        reports = [pair for pair in self._collected.reports if choice.allows(pair[0], pair[1].when)]
        for result in applied.values():
            reports += (_collision(loser, winner) for loser, winner in result.collisions)
        replaced = {file: _Coverage(result.replaced) for file, result in applied.items()}
        findings = set()
        for rule, found in reports:
            file = found.span.file
            line, column = file.position(found.span.start)
            is_mended = found.unless_edited and file in replaced and replaced[file].has(found.span)
            if not is_mended and not is_silenced(file, line, rule):
                names = ", ".join(
                    target.name for target in filter(found.when.target, choice.targets)
                )
                message = found.message.replace("{targets}", names)
                findings.add(Finding(str(file.path), line, column, rule, found.severity, message))
        order = {str(file.path): index for index, file in enumerate(self._files)}
        return tuple(sorted(findings, key=lambda finding: (order[finding.path], finding)))

    def _port(self, settings: Settings) -> Port:
        choice = _Choice(enabled_rules(Settings()), (get_target(DEFAULT_ARCH),), frozenset())
        applied, _ = self._apply(self._files, choice)
        ported = {file: file for file in self._sources.files}
        ported |= {file: SourceFile(file.path, SourceText(applied[file].text)) for file in applied}
        original = {port: file for file, port in ported.items()}
        sources = _ported_sources(self._sources, ported)

        def to_port(where: Where) -> Span:
            found = applied.get(where.file)
            places = _ported(found, where) if found else (where.start, where.end)
            return Span(ported[where.file], *places)

        def to_source(where: Where) -> Span:
            file = original[where.file]
            made = applied[file].edits if file in applied else []
            start = edits.to_source(made, where.start)
            return Span(file, start, max(start, edits.to_source(made, where.end, is_end=True)))

        return Port(Unit(sources, settings, language="hip"), to_port, to_source)


class _Coverage:
    def __init__(self, spans: list[Span]) -> None:
        ordered = sorted((found.start, found.end) for found in spans)
        self._starts = [start for start, _ in ordered]
        self._reach = list(accumulate((end for _, end in ordered), max))

    def has(self, where: Span) -> bool:
        index = bisect_right(self._starts, where.start) - 1
        return index >= 0 and where.start < self._reach[index]


def _ported(applied: Applied, where: Where) -> tuple[int, int]:
    start = edits.to_output(applied.edits, where.start)
    return start, max(start, edits.to_output(applied.edits, where.end, is_end=True))


def _ported_sources(sources: Sources, ported: dict[SourceFile, SourceFile]) -> Sources:
    names = {ported[file]: name for file, name in sources.output_names.items()}
    result = Sources(list(ported.values()), names, root=sources.root)
    by_spelling = {(site.hash.file, site.header): to for site, to in sources.included.items()}
    for site, header in sources.included.items():
        spelling = relative_name(sources.output_names[header], sources.output_names[site.hash.file])
        by_spelling[site.hash.file, spelling] = header
    for file, port in ported.items():
        for directive in port.directives:
            if found := by_spelling.get((file, directive.header)):
                result.included[directive] = ported[found]
    return result


def _includes(file: SourceFile, header: str) -> bool:
    names = (found.header for found in file.directives if found.header and not found.branch)
    return any((support_name(name) or name) == header for name in names)


def _include_order(header: str) -> tuple[bool, bool, str]:
    return header != HIP_RUNTIME, header.startswith("cuda_compat/"), header


def _collision(loser: Proposal, winner: Proposal) -> tuple[str, Report]:
    message = (
        f"a change was left out here because it overlaps one by {winner.rule}; "
        f"make it by hand: {loser.change.reason}"
    )
    return loser.rule, report(loser.change.replacements[0].span, "warning", message)


@contextmanager
def _limits(path: Path) -> Iterator[None]:
    """Tokens are many and live long, so looking for garbage among them only costs time."""
    collects = gc.isenabled()
    gc.disable()
    try:
        yield
    except RecursionError:
        raise WorkbenchError(f"{path} has an expression that is nested too deeply") from None
    finally:
        if collects:
            gc.enable()


def analyze(
    path: Path | str,
    settings: Settings,
    *,
    text: str | None = None,
    root: Path | None = None,
    skip: Collection[Path] = (),
) -> Analysis:
    """Run every rule on a file, or on `text` as if it were that file.

    With `root`, output names mirror that folder. The headers in `skip`, by resolved path, are
    read but not converted.
    """
    enabled_rules(settings)
    with _one_at_a_time, _limits(Path(path)):
        unit = Unit(find_sources(Path(path), text, settings, root), settings, skip)
        collected = Collected()
        analysis = Analysis(unit, collected)
        unit.port = cache(lambda: analysis._port(settings))
        for rule in sorted(all_rules(), key=lambda rule: rule.kind == "report"):
            collected.run(rule, unit)
        return analysis


def convert(path: Path | str, settings: Settings, *, text: str | None = None) -> Conversion:
    return analyze(path, settings, text=text).apply(settings)


def convert_tree(
    paths: Iterable[Path], settings: Settings, root: Path
) -> Iterator[tuple[Path, Conversion | WorkbenchError]]:
    """Convert files of the folder `root`. A header goes with the first file that reaches it."""
    done: set[Path] = set()
    for path in paths:
        if path.resolve() in done:
            continue
        try:
            conversion = analyze(path, settings, root=root, skip=done).apply(settings)
        except WorkbenchError as error:
            yield path, error
        else:
            done.update(Path(file.path).resolve() for file in conversion.files)
            yield path, conversion
