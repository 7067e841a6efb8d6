"""A report as text."""

from collections.abc import Iterator

from workbench.verify.report import Compared, Difference, Report, TargetVerdict
from workbench.wording import counted, listed


def render(report: Report) -> str:
    lines = [str(finding) for finding in report.findings]
    for target in report.targets:
        lines.append(f"{target.arch}: {target.verdict}: {target.reason}")
        lines += (f"  {line}" for line in _details(target, report))
    return "\n".join(lines)


def _details(target: TargetVerdict, report: Report) -> Iterator[str]:
    for difference in target.differences:
        yield from _difference(difference)
    yield from target.cause
    if target.steps:
        yield f"done: {'; '.join(target.steps)}"
    if target.compared != Compared():
        yield f"compared: {_amounts(target.compared)}"
        error = f"the largest error within it is {target.compared.largest_error:.3g}"
        yield f"tolerance: rtol {report.rtol:g}, atol {report.atol:g}; {error}"
    yield from (f"set aside: {item}" for item in target.set_aside)
    if target.not_checked:
        yield f"not checked: {'; '.join(target.not_checked)}"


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
        parts.append(f"{counted(compared.buffers, 'device buffer')} ({size})")
    after = f", after {counted(compared.launches, 'completed launch')}" if compared.launches else ""
    return listed(parts) + after
