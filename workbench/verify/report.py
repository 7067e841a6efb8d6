"""What a verification found, as plain data. Every view renders this."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from workbench.findings import Finding, has_errors

FORMAT_VERSION = 1

Verdict = Literal["match", "mismatch", "compile-error", "run-error", "unsupported", "inconclusive"]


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
        from workbench.verify.render import render

        return render(self)


def _plain(value: Any) -> Any:
    """`value` with lists for tuples, as JSON gives it back."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
