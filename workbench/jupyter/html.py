"""Plain HTML for notebooks, which static viewers show too. All text is escaped here."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from html import escape

from workbench.jupyter.view import View
from workbench.verify.report import Report

_CONTEXT_LINES = 2
_SYMBOLS = {"error": "✖", "warning": "▲", "note": "i"}
# Translucent, so that they suit light and dark pages alike.
_RED, _GREEN, _GREY = "rgba(229,57,53,0.14)", "rgba(56,160,70,0.16)", "rgba(128,128,128,0.1)"
_LEFT = "text-align:left;vertical-align:top"


def box(good: bool, title: str, lines: Iterable[str] = ()) -> str:
    """A result with its details. The symbol says what the colour says."""
    edge, fill, symbol = ("#388e3c", _GREEN, "✔") if good else ("#e53935", _RED, "✖")
    text = "\n".join(map(_line, lines))
    body = f'<div style="white-space:pre-wrap;margin-top:4px">{text}</div>' if text else ""
    # Jupyter would typeset whatever stands between two dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="border-left:4px solid {edge};'
        f'background-color:{fill};padding:6px 10px;margin:4px 0">'
        f"<b>{symbol} {escape(title)}</b>{body}</div>"
    )


def _line(text: str) -> str:
    """An indented one is a row of a table, whose columns must line up."""
    is_row = text.startswith("  ")
    return f'<span style="font-family:monospace">{escape(text)}</span>' if is_row else escape(text)


def report_html(report: Report) -> str:
    findings = "".join(f"<pre>{escape(str(finding))}</pre>" for finding in report.findings)
    boxes = []
    for target in report.targets:
        title, *details = str(replace(report, findings=(), targets=(target,))).split("\n")
        boxes.append(box(target.verdict == "match", title, (line[2:] for line in details)))
    return findings + "".join(boxes)


def register_reports() -> None:
    """Make a notebook show a `Report` as verdicts, and not as its fields."""
    from IPython.core.getipython import get_ipython

    if (shell := get_ipython()) and shell.display_formatter:
        formatters = shell.display_formatter.formatters
        formatters["text/html"].for_type(Report, report_html)
        formatters["text/plain"].for_type(Report, lambda report, out, _: out.text(str(report)))


def view_html(view: View) -> str:
    """The changed lines side by side, with a little of what is around them."""
    titles = "".join(
        f'<th style="{_LEFT}">{escape(view["titles"][side])}</th>' for side in ("source", "output")
    )
    findings = "".join(
        f"<li>{_SYMBOLS[found['severity']]} {found['severity']}, "
        f"{escape(found['file'] or 'line')} {found['line']}, <code>{escape(found['rule'])}</code>: "
        f"{escape(found['message'])}</li>"
        for found in view["findings"]
    )
    rules = ", ".join(sorted({change["rule"] for change in view["changes"]})) or "none"
    return (
        '<div class="tex2jax_ignore mathjax_ignore"><table style="width:100%;table-layout:fixed">'
        f"<tr>{titles}</tr>{''.join(_rows(view))}</table>"
        f"<p>Rules applied: {escape(rules)}</p><ul>{findings}</ul></div>"
    )


def _rows(view: View) -> Iterator[str]:
    sides = view["source"].split("\n"), view["output"].split("\n")
    for group in SequenceMatcher(None, *sides).get_grouped_opcodes(_CONTEXT_LINES):
        if group[0][1]:
            yield f'<tr><td colspan="2" style="{_LEFT};background-color:{_GREY}">⋯</td></tr>'
        for kind, first, end, port_first, port_end in group:
            same = kind == "equal"
            left = _cell(sides[0], range(first, end), " " if same else "-", _RED)
            right = _cell(sides[1], range(port_first, port_end), " " if same else "+", _GREEN)
            yield f"<tr>{left}{right}</tr>"


def _cell(lines: list[str], numbers: range, sign: str, colour: str) -> str:
    text = escape("\n".join(f"{number + 1:3} {sign} {lines[number]}" for number in numbers))
    fill = f";background-color:{colour}" if sign != " " and text else ""
    style = "margin:0;font-family:monospace;white-space:pre-wrap;background-color:transparent"
    return f'<td style="{_LEFT};padding:0 4px{fill}"><pre style="{style}">{text}</pre></td>'
