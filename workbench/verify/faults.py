"""Report each fault once, and say which of the programs have it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.backends.faults import Locate, Place, located, places_of, unmoved
from workbench.checkers import checker_ids
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.verify.observation import Observation
from workbench.wording import listed

_GRAVE = ("failed-launch", "host-pointer")
"""Warnings that are errors in a port whose original does not have them."""

_IDLE = ", by --disable, though it found nothing"


@dataclass(frozen=True)
class Fault:
    finding: Finding
    """On the user's line."""
    places: frozenset[Place]
    """A race has two, and either side may be the one that is reported."""

    def is_like(self, other: "Fault") -> bool:
        return self.finding.rule == other.finding.rule and bool(self.places & other.places)

    @property
    def is_error(self) -> bool:
        return self.finding.severity == "error"


@dataclass(frozen=True)
class Faults:
    """Those of one run."""

    found: tuple[Fault, ...]
    is_whole: bool
    """Whether the run was checked to its end, so that a fault that it lacks is not there."""

    @classmethod
    def of(cls, run: Observation, locate: Locate = unmoved) -> "Faults":
        found: dict[tuple[str, str, frozenset[Place]], Fault] = {}
        for one in run.trace.faults:
            places = frozenset(places_of(one, locate))
            found.setdefault((one.rule, one.severity, places), Fault(located(one, locate), places))
        cut_short = run.errors and not all(launch.completed for launch in run.trace.launches)
        stopped = cut_short or run.process.abnormal_end or run.trace.unsupported
        return cls(tuple(found.values()), run.is_checked and not stopped)

    def counterpart(self, fault: Fault) -> Fault | None:
        """The same fault in this run. Lines of a hand-written port tell nothing of the CUDA's."""
        own = [one for one in self.found if one.finding.rule == fault.finding.rule]
        paths = {path for path, _ in fault.places}
        elsewhere = (one for one in own if paths.isdisjoint(path for path, _ in one.places))
        return next((one for one in own if one.is_like(fault)), None) or next(elsewhere, None)


def only_in_port(port: Faults, original: Faults) -> list[Finding]:
    """The errors that the port has brought in."""
    grave = (one for one in port.found if one.is_error or one.finding.rule in _GRAVE)
    return [
        one.finding
        for one in grave
        if not (same := original.counterpart(one)) or same.is_error < one.is_error
    ]


def merged(original: Faults | None, ports: dict[str, Faults]) -> Iterator[Finding]:
    """`ports` has the targets whose port ran. The original's faults come first."""
    seen: list[Fault] = []
    for run in (*([original] if original else []), *ports.values()):
        for fault in run.found:
            if not any(one.is_like(fault) and one.is_error >= fault.is_error for one in seen):
                seen.append(fault)
                yield _with_sides(fault, original, ports)


def _with_sides(fault: Fault, original: Faults | None, ports: dict[str, Faults]) -> Finding:
    finding = fault.finding
    if finding.severity == "note" or finding.rule not in checker_ids():
        return finding
    same = original.counterpart(fault) if original else None
    having = [arch for arch, run in ports.items() if run.counterpart(fault)]
    port = "the port" if len(having) == len(ports) == 1 else f"the port for {listed(having)}"
    if same and having and same.is_like(fault):
        sides = f"The original has it too, not only {port}"
    elif same and having:
        sides = f"The original has such a fault too, at {_place(same.finding)}"
    elif same:
        is_sure = ports and all(run.is_whole for run in ports.values())
        sides = "Only the original has it" if is_sure else "The original has it"
    elif original and original.is_whole:
        sides = f"Only {port} has it, not the original"
        if finding.rule in _GRAVE:
            finding = replace(finding, severity="error")
    else:
        sides = f"It is in {port}; the original could not be checked to its end"
    return replace(finding, message=f"{finding.message.rstrip('.')}. {sides}.")


def silenced(findings: Iterable[Finding], settings: Settings) -> Sequence[str]:
    """A phrase for each silenced fault, and for each disabled checker that found none."""
    phrases = {
        f"{one.rule} at {_place(one)}, by "
        + ("--disable" if one.rule in settings.disable else "a comment"): one.rule
        for one in findings
    }
    idle = sorted(checker_ids().intersection(settings.disable).difference(phrases.values()))
    return [*phrases, *(f"{rule}{_IDLE}" for rule in idle)]


def silenced_in_all(phrases: Iterable[str]) -> tuple[str, ...]:
    """Those of several runs together. A checker is idle only if it was so in each."""
    each = dict.fromkeys(phrases)
    busy = {phrase.partition(" at ")[0] + _IDLE for phrase in each}
    return tuple(phrase for phrase in each if phrase not in busy)


def _place(finding: Finding) -> str:
    return f"{Path(finding.path).name}:{finding.line}"
