"""The two sides of a race, from the checkers' report."""

import linecache
import re
from collections.abc import Iterable
from dataclasses import dataclass

from workbench.errors import WorkbenchError
from workbench.findings import Finding
from workbench.jupyter.pictures.canvas import BLUE, GREY, ORANGE, PALE, Picture, panels

_MEMORY = {"shared-race": "shared", "global-race": "global"}
_SIDE = re.compile(r"(read|write) by (block \([^)]*\)) (thread \([^)]*\)) at (.+?):(\d+)")


@dataclass(frozen=True)
class Access:
    kind: str
    block: str
    thread: str
    path: str
    line: str

    def __str__(self) -> str:
        return f"a {self.kind} by {self.block} {self.thread} at {self.path}:{self.line}"


def race(findings: Iterable[Finding]) -> Picture:
    """The first race among the findings of a run. `data` has its two accesses."""
    for finding in findings:
        sides = [Access(*side) for side in _SIDE.findall(finding.message)]
        if finding.rule in _MEMORY and len(sides) == 2:
            return _draw(sides, _MEMORY[finding.rule])
    raise WorkbenchError("these findings hold no race")


def _draw(sides: list[Access], memory: str) -> Picture:
    figure, (plot,) = panels(1, 2.6)
    text = {"ha": "center", "va": "center", "fontsize": 10, "parse_math": False}
    frame = {"boxstyle": "round,pad=0.6", "facecolor": PALE, "edgecolor": GREY}
    plot.text(0.5, 0.14, f"one place in {memory} memory", bbox=frame, **text)
    plot.text(0.5, 0.47, "nothing orders these two", style="italic", **text)
    for side, x in zip(sides, (0.22, 0.78), strict=True):
        colour = ORANGE if side.kind == "write" else BLUE
        code = linecache.getline(side.path, int(side.line)).strip()[:46]
        label = f"{side.block}, {side.thread}\n{side.path.rpartition('/')[2]}:{side.line}\n{code}"
        plot.text(x, 0.8, label.strip(), bbox=frame | {"edgecolor": colour}, **text)
        arrow = {"arrowstyle": "-|>" if side.kind == "write" else "<|-", "color": colour, "lw": 2}
        plot.annotate("", (0.5 + (x - 0.5) * 0.35, 0.24), (x, 0.64), arrowprops=arrow)
        plot.text(0.5 + (x - 0.5) * 0.95, 0.42, f"{side.kind}s", weight="bold", **text)
    plot.set_axis_off()
    return Picture(figure, f"A race in {memory} memory: {sides[0]}, and {sides[1]}.", sides)
