"""What a verification found, as plain data and as text. Every view renders this."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

from workbench.findings import Finding, has_errors
from workbench.wording import counted, listed

FORMAT_VERSION = 1

Verdict = Literal["match", "mismatch", "compile-error", "run-error", "unsupported", "inconclusive"]


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    shows_nothing: bool = False


@dataclass(frozen=True)
class Difference:
    """The first place at which one result of the port is not the original's."""

    kind: Literal["status", "output", "data", "file"]
    place: str
    """Such as `c[17]` or `standard output, line 3`."""
    original: str
    port: str
    count: int = 1
    """How many elements or lines of this result differ."""
    original_writer: str | None = None
    """The kernel that last wrote the element, or `the host`."""
    port_writer: str | None = None


@dataclass(frozen=True)
class Compared:
    """How much a verdict rests on."""

    launches: int = 0
    """The kernel launches that the port completed."""
    buffers: int = 0
    elements: int = 0
    bytes: int = 0
    output_lines: int = 0
    files: int = 0
    largest_error: float = 0.0
    """The largest absolute difference between floating-point values that was within tolerance."""
    left_buffers: int = 0
    """Those of `buffers` that kernels left on the device."""


@dataclass(frozen=True, order=True)
class Line:
    path: str
    line: int


@dataclass(frozen=True)
class Coverage:
    """Lines are those of device code that the port changed, in the CUDA if it was converted."""

    kernels_run: tuple[str, ...] = ()
    kernels_not_run: tuple[str, ...] = ()
    lines_not_run: tuple[Line, ...] = ()
    lines_run: tuple[Line, ...] = ()

    @classmethod
    def merged(cls, parts: Iterable["Coverage"]) -> "Coverage":
        """Of several runs: what one of them ran has run."""
        runs = list(parts)
        ran = dict.fromkeys(name for one in runs for name in one.kernels_run)
        idle = dict.fromkeys(name for one in runs for name in one.kernels_not_run)
        templates = {name.partition("<")[0] for name in (*ran, *idle) if "<" in name}
        lines = {line for one in runs for line in one.lines_run}
        return cls(
            tuple(ran),
            tuple(name for name in idle if name not in ran and name not in templates),
            tuple(sorted({line for one in runs for line in one.lines_not_run} - lines)),
            tuple(sorted(lines)),
        )

    def __str__(self) -> str:
        """Such as `3 of 11 kernels ran`. Empty if the program has none of its own."""
        count = len(self.kernels_run) + len(self.kernels_not_run)
        parts = [f"{len(self.kernels_run):,} of {counted(count, 'kernel')} ran"] if count else []
        if self.lines_not_run:
            parts.append(f"{counted(len(self.lines_not_run), 'changed line')} never ran")
        return ", ".join(parts)


@dataclass(frozen=True)
class Sampled:
    """Of the `blocks` that both programs ran, races and initialisation were `checked` in these."""

    checked: int = 0
    blocks: int = 0


@dataclass(frozen=True)
class TargetVerdict:
    arch: str
    runner: str
    verdict: Verdict
    reason: str
    """One sentence that explains the verdict."""
    compiled: bool = False
    """Whether the real compiler generated code for this target."""
    ran: bool = False
    steps: tuple[str, ...] = ()
    """What was done, such as `compiled for gfx942` and `ran on the simulator`."""
    compared: Compared = Compared()
    differences: tuple[Difference, ...] = ()
    cause: tuple[str, ...] = ()
    """For a mismatch: the first launch whose results differ, and why, as far as that is known."""
    set_aside: tuple[str, ...] = ()
    """What differs or may differ, and why it does not count."""
    not_checked: tuple[str, ...] = ()
    coverage: Coverage = Coverage()
    sampled: Sampled = Sampled()
    silenced: tuple[str, ...] = ()
    """The faults that do not count, because of `disable` or a comment."""
    exit_statuses: tuple[int, ...] = ()
    """The original's and the port's, if both ran."""
    notice: str = ""
    """What every verdict from this runner must say. It ends `reason`."""
    shows_nothing: bool = False
    """Whether it is inconclusive only for want of a kernel's result to compare."""

    @property
    def both_failed(self) -> bool:
        return bool(self.exit_statuses) and all(self.exit_statuses)


@dataclass(frozen=True)
class Report:
    sources: tuple[str, ...]
    reference_arch: str
    reference_runner: str
    rtol: float
    atol: float
    findings: tuple[Finding, ...]
    targets: tuple[TargetVerdict, ...]

    @property
    def ok(self) -> bool:
        """Whether every verdict is `match` and no finding is an error."""
        matches = all(target.verdict == "match" for target in self.targets)
        return matches and not has_errors(self.findings)

    def to_json(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, **_plain(asdict(self))}

    def __str__(self) -> str:
        lines = [str(finding) for finding in self.findings]
        for target in self.targets:
            lines.append(f"{target.arch}: {target.verdict}: {target.reason}")
            lines += (f"  {line}" for line in _details(target, self))
        return "\n".join(lines)


def _plain(value: Any) -> Any:
    """`value` with lists for tuples, as JSON gives it back."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def differences_and_cause(target: TargetVerdict) -> Iterator[str]:
    for difference in target.differences:
        yield from _difference(difference)
    yield from target.cause


def _details(target: TargetVerdict, report: Report) -> Iterator[str]:
    yield from differences_and_cause(target)
    if target.steps:
        yield f"done: {'; '.join(target.steps)}"
    if target.compared != Compared():
        yield f"compared: {_amounts(target.compared)}"
        error = f"the largest error within it is {target.compared.largest_error:.3g}"
        yield f"tolerance: rtol {report.rtol:g}, atol {report.atol:g}; {error}"
    yield from (f"set aside: {item}" for item in target.set_aside)
    yield from (f"silenced: {item}" for item in target.silenced)
    yield from (f"not checked: {item}" for item in target.not_checked)


def _difference(difference: Difference) -> Iterator[str]:
    more = f" (the first of {difference.count:,} that differ)" if difference.count > 1 else ""
    yield f"differs: {difference.place}{more}"
    for side, value, writer in (
        ("original:", difference.original, difference.original_writer),
        ("port:    ", difference.port, difference.port_writer),
    ):
        yield f"  {side} {value}" + (f"  (last written by {writer})" if writer else "")


def _amounts(compared: Compared) -> str:
    parts = ["exit status", f"{counted(compared.output_lines, 'line')} of output"]
    if compared.files:
        parts.append(counted(compared.files, "written file"))
    if compared.buffers:
        size = f"{counted(compared.elements, 'element')}, {counted(compared.bytes, 'byte')}"
        size += f"; {compared.left_buffers:,} left on the device" if compared.left_buffers else ""
        parts.append(f"{counted(compared.buffers, 'device buffer')} ({size})")
    after = f", after {counted(compared.launches, 'completed launch')}" if compared.launches else ""
    return listed(parts) + after
