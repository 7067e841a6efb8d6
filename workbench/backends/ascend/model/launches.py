"""Rewrite `<<<...>>>` launches as plain C++, keeping every line where it is."""

import json

from workbench.analysis.views import Patch
from workbench.source.syntax import Launch, before_template, launches
from workbench.source.tokens import SourceFile, Span, Token


def callee_start(launch: Launch) -> Token:
    """The first token of the kernel's name, with its namespaces."""
    token = launch.kernel
    while token.previous.text == "::":
        token = token.previous
        before = before_template(token.previous)
        if before.kind != "name" or before.text in ("return", "else", "do"):
            break
        token = before
    return token


def plain_launches(file: SourceFile) -> list[Patch]:
    pieces: list[Patch] = []
    for launch in launches(file):
        start = callee_start(launch).start
        name = json.dumps(launch.kernel.text, ensure_ascii=False)
        pieces += [
            (
                Span(file, start, start),
                f"::ascend_model::launch({name}, [&](auto&... __values) {{ ",
            ),
            (launch.opening, "(__values...); }, ::ascend_model::LaunchConfig("),
            (launch.closing, "))"),
        ]
    return [(where, new + "\n" * where.text.count("\n")) for where, new in pieces]
