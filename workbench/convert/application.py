"""One choice of rules, targets and rejected changes, applied to what the rules collected."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from workbench.convert import edits
from workbench.convert.collect import Collected
from workbench.convert.edits import Applied, Proposal
from workbench.convert.model import Conversion, ConvertedFile
from workbench.convert.prologue import added_includes
from workbench.convert.rule import When, report
from workbench.convert.rules import enabled_rules, one_source
from workbench.findings import Finding
from workbench.includes import include_spellings
from workbench.libraries.support import support_headers, support_name
from workbench.settings import Settings
from workbench.source.includes import Sources
from workbench.source.silencing import is_silenced
from workbench.source.tokens import SourceFile
from workbench.targets import DEFAULT_ARCH, Target, get_target


class Choice(NamedTuple):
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
    def __init__(self, sources: Sources, collected: Collected, choice: Choice) -> None:
        self._sources, self._collected, self._choice = sources, collected, choice
        self._files = sources.files if "local-headers" in choice.rules else sources.files[:1]
        made = (one for file in self._files for one in collected.proposals[file])
        allowed = [one for one in made if choice.allows(one.rule, one.change.when)]
        required = [pair for pair in collected.requirements if pair[0] in choice.rules]
        needy = [one for one in allowed if one.change.needs and one.id not in choice.rejected]
        self._apply([*added_includes(sources, needy, required), *allowed])
        # A change within text that another drops needs no header after all.
        used = [one for one in needy if one in self.applied[one.change.span.file].used]
        if used != needy:
            self._apply([*added_includes(sources, used, required), *allowed])

    def _apply(self, proposals: list[Proposal]) -> None:
        self._rejected = [one for one in proposals if one.id in self._choice.rejected]
        accepted = defaultdict(list)
        for one in (one for one in proposals if one.id not in self._choice.rejected):
            accepted[one.change.span.file].append(one)
        self.applied = {file: edits.apply_changes(file, accepted[file]) for file in self._files}

    def conversion(self) -> Conversion:
        applied = self.applied
        if one_source.RULE in self._choice.rules:
            applied = one_source.keep_cuda(applied, self._sources)
        files = tuple(self._converted(file, result) for file, result in applied.items())
        included = (name[1:-1] for file in files for name in include_spellings(file.converted))
        support = support_headers(filter(None, map(support_name, included)))
        return Conversion(files, support, self._findings())

    def _converted(self, file: SourceFile, applied: Applied) -> ConvertedFile:
        name = self._sources.output_names[file]
        if one_source.RULE in self._choice.rules and file is self._files[0]:
            name = name.removesuffix(".hip") + file.path.suffix * name.endswith(".hip")
        rejected = (one for one in self._rejected if one.change.span.file is file)
        return edits.converted_file(file, name, applied, rejected)

    def _findings(self) -> tuple[Finding, ...]:
        choice, order = self._choice, {file: at for at, file in enumerate(self._sources.files)}
        reports = [pair for pair in self._collected.reports if choice.allows(pair[0], pair[1].when)]
        for loser, winner in (pair for one in self.applied.values() for pair in one.collisions):
            problem = f"a change was left out here because it overlaps one by {winner.rule}"
            message = f"{problem}; make it by hand: {loser.change.reason}"
            reports.append((loser.rule, report(loser.change.span, "warning", message)))
        errors = (one for _, one in reports if one.severity == "error" and not one.unless_reported)
        explained = {(one.span.file, one.span.line) for one in errors}
        findings = set()
        for rule, found in reports:
            file, (line, column) = found.span.file, found.span.file.position(found.span.start)
            is_news = explained.isdisjoint((one.file, one.line) for one in found.unless_reported)
            if found.unless_edited and file in self.applied:
                is_news &= found.span.first not in self.applied[file].replaced_tokens
            if is_news and not is_silenced(file, line, rule):
                targets = ", ".join(one.name for one in filter(found.when.target, choice.targets))
                message = found.message.replace("{targets}", targets)
                finding = Finding(str(file.path), line, column, rule, found.severity, message)
                findings.add((order[file], finding))
        return tuple(finding for _, finding in sorted(findings))
