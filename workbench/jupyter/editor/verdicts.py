"""A report as the editor and the side panel show it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.files import read_source
from workbench.findings import Finding, has_errors
from workbench.verify import TargetVerdict

NOT_RUN = "not-run"


class Cell(NamedTuple):
    """One place in the grid of verdicts."""

    arch: str
    ok: bool
    label: str
    detail: str = ""


def cell_of(target: TargetVerdict, findings: Sequence[Finding]) -> Cell:
    """It is green only if the command line would end with status 0."""
    label: str = target.verdict
    if label == "match" and has_errors(findings):
        label = "match, but with errors"
    ok = label == "match"
    if ok and target.coverage.kernels_not_run:
        label = f"match: {target.coverage}"
    return Cell(target.arch, ok, label, target.reason)


def not_run(targets: Sequence[TargetVerdict], files: Sequence[Path]) -> Iterator[Finding]:
    """A note on each kernel and each changed device line that some target never ran."""
    texts = {file: read_source(file).text for file in files if file.is_file()}
    for coverage in dict.fromkeys(target.coverage for target in targets):
        for kernel in coverage.kernels_not_run:
            name = re.escape(
                re.split(r"[<(]", kernel.replace("(anonymous namespace)", ""))[0].split("::")[-1]
            )
            for file, text in texts.items():
                if found := re.search(rf"__global__[^;{{}}]*?\b({name})\s*\([^;{{}}]*\{{", text):
                    line = text.count("\n", 0, found.start(1)) + 1
                    message = f"the kernel {kernel} was never launched, so it is not verified"
                    yield Finding(str(file), line, 1, NOT_RUN, "note", message)
        for place in coverage.lines_not_run:
            message = "this changed line never ran, so it is not verified"
            yield Finding(place.path, place.line, 1, NOT_RUN, "note", message)
