"""One choice of rules, targets and rejected changes, applied to what the rules collected."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

from workbench.convert import both_vendors, edits
from workbench.convert.collect import Collected
from workbench.convert.edits import Applied, Proposal
from workbench.convert.model import Conversion, ConvertedFile, Edit
from workbench.convert.needs import added_includes
from workbench.convert.rule import Report, When, report
from workbench.convert.rules import enabled_rules
from workbench.findings import Finding
from workbench.libraries.support import support_headers, support_name
from workbench.settings import Settings
from workbench.source.includes import Sources
from workbench.source.silencing import is_silenced
from workbench.source.tokens import SourceFile, Span
from workbench.targets import DEFAULT_ARCH, Target, get_target


@dataclass(frozen=True)
class Choice:
    rules: frozenset[str]
    targets: tuple[Target, ...]
    rejected: frozenset[str]

    @classmethod
    def of(cls, settings: Settings, rejected: Iterable[str] = ()) -> "Choice":
        targets = tuple(target for target in settings.targets if target.vendor == "amd")
        default = (get_target(DEFAULT_ARCH),)
        return cls(enabled_rules(settings), targets or default, frozenset(rejected))

    def allows(self, rule: str, when: When) -> bool:
        return (
            (rule in self.rules or rule in when.off)
            and self.rules.issuperset(when.on)
            and self.rules.isdisjoint(when.off)
            and (not when.target or any(map(when.target, self.targets)))
        )


class Application:
    def __init__(
        self, sources: Sources, files: list[SourceFile], collected: Collected, choice: Choice
    ) -> None:
        self._sources, self._collected, self._choice = sources, collected, choice
        self._order = {str(file.path): index for index, file in enumerate(files)}
        files = files if "local-headers" in choice.rules else files[:1]
        self._proposals = {file: self._allowed(file) for file in files}
        self.applied = {file: self._apply(file) for file in files}
        used = [found for file in files for found in self._used(file)]
        self._support = {collected.included_support.get(found) for found in used}
        requirements = [
            pair for pair in collected.requirements if choice.allows(pair[0], pair[1].when)
        ]
        for file, includes in added_includes(sources, used, requirements).items():
            if file in self.applied:
                self._proposals[file][:0] = includes.values()
                self.applied[file] = self._apply(file)
                kept = (name for name in includes if includes[name].id not in choice.rejected)
                self._support.update(map(support_name, kept))

    def _allowed(self, file: SourceFile) -> list[Proposal]:
        proposals = self._collected.proposals.get(file, ())
        return [found for found in proposals if self._choice.allows(found.rule, found.change.when)]

    def _apply(self, file: SourceFile) -> Applied:
        accepted = [
            found for found in self._proposals[file] if found.id not in self._choice.rejected
        ]
        return edits.apply_changes(file, accepted)

    def _used(self, file: SourceFile) -> list[Proposal]:
        return [found for found in self._proposals[file] if found in self.applied[file].used]

    def conversion(self) -> Conversion:
        applied = self.applied
        if both_vendors.RULE in self._choice.rules:
            applied = both_vendors.keep_cuda(applied, self._sources)
        files = tuple(self._converted(file, result) for file, result in applied.items())
        present = (found.header for file in applied for found in file.directives if found.header)
        support = filter(None, {*self._support, *map(support_name, present)})
        return Conversion(files, support_headers(support), self._findings())

    def _converted(self, file: SourceFile, applied: Applied) -> ConvertedFile:
        name = self._sources.output_names[file]
        if both_vendors.RULE in self._choice.rules and file is self._sources.files[0]:
            name = name.removesuffix(".hip") + file.path.suffix * name.endswith(".hip")
        rejected = (found for found in self._proposals[file] if found.id in self._choice.rejected)
        return ConvertedFile(
            str(file.path),
            name,
            file.text,
            applied.text,
            tuple(applied.edits),
            edits.line_map(file, applied),
            tuple(_unapplied(found, applied) for found in rejected),
            file.form.encoding,
            file.form.bom,
        )

    def _findings(self) -> tuple[Finding, ...]:
        choice = self._choice
        reports = [pair for pair in self._collected.reports if choice.allows(pair[0], pair[1].when)]
        for result in self.applied.values():
            reports += (_collision(loser, winner) for loser, winner in result.collisions)
        replaced = {file: _Coverage(result.replaced) for file, result in self.applied.items()}
        explained = {
            _line(f.span) for _, f in reports if f.severity == "error" and not f.unless_reported
        }
        findings = set()
        for rule, found in reports:
            file = found.span.file
            line, column = file.position(found.span.start)
            is_mended = found.unless_edited and file in replaced and replaced[file].has(found.span)
            is_news = str(file.path) in self._order and explained.isdisjoint(
                map(_line, found.unless_reported)
            )
            if is_news and not is_mended and not is_silenced(file, line, rule):
                targets = filter(found.when.target, choice.targets)
                message = found.message.replace("{targets}", ", ".join(t.name for t in targets))
                findings.add(Finding(str(file.path), line, column, rule, found.severity, message))
        return tuple(sorted(findings, key=lambda finding: (self._order[finding.path], finding)))


def _line(where: Span) -> tuple[SourceFile, int]:
    return where.file, where.file.position(where.start)[0]


class _Coverage:
    def __init__(self, spans: list[Span]) -> None:
        ordered = sorted((found.start, found.end) for found in spans)
        self._starts = [start for start, _ in ordered]
        self._reach = list(accumulate((end for _, end in ordered), max))

    def has(self, where: Span) -> bool:
        index = bisect_right(self._starts, where.start) - 1
        return index >= 0 and where.start < self._reach[index]


def _unapplied(proposal: Proposal, applied: Applied) -> Edit:
    where = proposal.change.replacements[0].span
    places = where.start, where.end, *edits.output_range(applied.edits, where.start, where.end)
    return Edit(proposal.id, proposal.rule, proposal.change.reason, *places)


def _collision(loser: Proposal, winner: Proposal) -> tuple[str, Report]:
    message = (
        f"a change was left out here because it overlaps one by {winner.rule}; "
        f"make it by hand: {loser.change.reason}"
    )
    return loser.rule, report(loser.change.replacements[0].span, "warning", message)
