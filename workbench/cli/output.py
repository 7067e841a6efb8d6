"""What several commands print. Results go to standard output, and remarks to standard error."""

import contextlib
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TextIO

from workbench.findings import Finding
from workbench.progress import Progress, Step

JSON_VERSION = 1


def print_json(fields: Mapping[str, Any]) -> None:
    print(json.dumps({"version": JSON_VERSION, **fields}, indent=2))


def print_findings(findings: Iterable[Finding], file: TextIO | None = None) -> None:
    for finding in findings:
        print(finding, file=file)


def remark(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextlib.contextmanager
def showing_progress() -> Iterator[Progress]:
    """On a terminal, counted steps move a bar. Anything else is a line on standard error."""
    if not sys.stderr.isatty():
        yield remark
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, TextColumn
    from rich.progress import Progress as Bars

    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
    # A thread that refreshes the bar would keep the work from forking.
    bars = Bars(
        *columns,
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    bar = bars.add_task("")

    def show(line: str) -> None:
        if isinstance(line, Step):
            bars.update(bar, completed=line.done, total=line.total, description=line.subject)
            bars.start()
            bars.refresh()
        else:
            remark(line)

    try:
        yield show
    finally:
        if bars.live.is_started:
            bars.stop()
