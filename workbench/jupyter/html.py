"""Plain HTML for notebooks, which static viewers show too."""

from collections.abc import Iterable
from dataclasses import replace
from difflib import SequenceMatcher

from workbench.findings import has_errors
from workbench.jupyter.view import View
from workbench.pages import render
from workbench.verify.report import Report

_CONTEXT_LINES = 2


def box(good: bool | None, title: str, lines: Iterable[str] = ()) -> str:
    """A result with its details. None is neither good nor bad."""
    return render("jupyter/templates/box.html", good=good, title=title, lines=lines)


def report_html(report: Report, owner: str = "") -> str:
    """`owner` is a class by which the page can find it again."""
    verdicts = []
    for target in report.targets:
        title, *details = str(replace(report, findings=(), targets=(target,))).split("\n")
        good = target.verdict == "match" and (None if has_errors(report.findings) else True)
        verdicts.append((good, title, [line[2:] for line in details]))
    template = "jupyter/templates/report.html"
    return render(template, findings=report.findings, verdicts=verdicts, owner=owner)


def register_reports() -> None:
    """Make a notebook show a `Report` as verdicts, and not as its fields."""
    from IPython.core.getipython import get_ipython

    if (shell := get_ipython()) and shell.display_formatter:
        formatters = shell.display_formatter.formatters
        formatters["text/html"].for_type(Report, report_html)
        formatters["text/plain"].for_type(Report, lambda report, out, _: out.text(str(report)))


def view_html(view: View) -> str:
    """The changed lines side by side, with a little of what is around them."""
    source, output = view["source"].split("\n"), view["output"].split("\n")
    groups = SequenceMatcher(None, source, output).get_grouped_opcodes(_CONTEXT_LINES)
    template = "jupyter/templates/view.html"
    return render(template, view=view, source=source, output=output, groups=groups)
