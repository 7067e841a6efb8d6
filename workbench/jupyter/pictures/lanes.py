"""What the lanes of a wave do, recorded by running a small kernel around the user's code."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.patches import Patch, Rectangle

from workbench.api.kernels.kernel import Kernel
from workbench.errors import WorkbenchError
from workbench.jupyter.pictures.canvas import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    Picture,
    names,
    panels,
    set_title,
)
from workbench.targets import Target, get_target

_BOTH_WIDTHS = ("gfx1100", "gfx942")
_THREADS = 64
_MOST_STEPS = 32
_HIP = "#include <hip/hip_runtime.h>\n"
_MARK = re.compile(r'\bMARK\(\s*"([^"]*)"\s*\)')

_SHUFFLE = """__global__ void probe(int* origin) {{
  int value = threadIdx.x;
  origin[threadIdx.x] = ({expression});
}}
"""

_BRANCH = """#define MARK_STEP(mark)                                       \\
  do {{                                                       \\
    int slot = threadIdx.x * {steps} + min(step++, {steps} - 1); \\
    masks[slot] = {active};                                   \\
    marks[slot] = step > {steps} ? -2 : mark;                 \\
  }} while (0)
__global__ void probe(int* marks, unsigned long long* masks) {{
  int step = 0;
  {body}
}}
"""


def shuffle(
    expression: str, *, arch: str | Sequence[str] = _BOTH_WIDTHS, hip: bool = False, **options: Any
) -> Picture:
    """Which thread each of 64 threads reads in `expression`, a shuffle of the variable `value`.

    It is CUDA, which is ported, unless `hip` is set. `data` has the threads that were read, by
    target.
    """
    kernel = Kernel(_HIP * hip + _SHUFFLE.format(expression=expression), "probe", **options)
    figure, plots = panels(len(names(arch)), 1.9)
    origins, captions = {}, []
    for name, plot in zip(names(arch), plots, strict=True):
        origins[name] = origin = np.zeros(_THREADS, np.int32)
        kernel(origin, grid=1, block=_THREADS, arch=name)
        if not ((origin >= 0) & (origin < _THREADS)).all():
            raise WorkbenchError(f"`{expression}` does not give another thread's `value`")
        captions.append(_draw_shuffle(plot, get_target(name), origin))
    figure.suptitle(expression, family="monospace", fontsize=11, parse_math=False)
    return Picture(figure, f"{expression}. {'. '.join(captions)}.", origins)


def _draw_shuffle(plot: Any, target: Target, origin: Any) -> str:
    threads = np.arange(_THREADS)
    crosses, keeps = origin // 32 != threads // 32, origin == threads
    for first in range(0, _THREADS, target.wave_size):
        plot.add_patch(Rectangle((first - 0.35, -0.15), target.wave_size - 0.3, 1.3, color=PALE))
    for thread in threads:
        colour = ORANGE if crosses[thread] else GREY if keeps[thread] else BLUE
        style = "--" if crosses[thread] else ":" if keeps[thread] else "-"
        plot.plot([origin[thread], thread], [1, 0], style, color=colour, linewidth=1.1)
    plot.plot(
        [*threads, *threads], [0] * _THREADS + [1] * _THREADS, "o", color="#333", markersize=2.5
    )
    plot.set(xlim=(-1, _THREADS), ylim=(-0.2, 1.2), xticks=[*range(0, _THREADS, 8), _THREADS - 1])
    plot.set_yticks([0, 1], ["goes to", "value of"])
    plot.spines[:].set_visible(False)
    caption = (
        f"{target.name}, {target.wave_size} lanes: {keeps.sum()} threads keep their own value "
        f"(dotted), {crosses.sum()} read from the other 32 (dashed)"
    )
    set_title(plot, caption)
    return caption


def branch(body: str, *, arch: str | Sequence[str] = _BOTH_WIDTHS) -> Picture:
    """Which of 64 threads are active at each `MARK("label")` in `body`, a kernel's statements.

    `data` has the share of lanes that work, over the marks that their wave executes, by target.
    """
    labels = list(dict.fromkeys(_MARK.findall(body)))
    if not labels:
        raise WorkbenchError('put MARK("label"); at the places to look at')
    numbered = _MARK.sub(lambda mark: f"MARK_STEP({labels.index(mark[1])})", body)
    steps = {name: _record_steps(numbered, get_target(name)) for name in names(arch)}
    if not all(steps.values()):
        raise WorkbenchError("no thread reaches a MARK")
    figure, plots = panels(len(steps), 1 + 0.26 * max(map(len, steps.values())))
    shares, captions = {}, []
    for (name, rows), plot in zip(steps.items(), plots, strict=True):
        shares[name] = _draw_steps(plot, get_target(name), rows, labels)
        captions.append(f"{name}, {get_target(name).wave_size} lanes: {shares[name]:.0%} work")
        set_title(plot, captions[-1])
    keys = (
        Patch(color=BLUE),
        Patch(facecolor="white", edgecolor=ORANGE, hatch="///"),
        Patch(color=PALE),
    )
    texts = "active", "idle while its wave works", "its wave skips this"
    figure.legend(keys, texts, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return Picture(figure, f"Active lanes at each mark. {'. '.join(captions)}.", shares)


def _record_steps(body: str, target: Target) -> dict[tuple[int, int], set[int]]:
    """The threads in the hardware's mask of active lanes, by mark and visit."""
    is_hip = target.language == "hip"
    active = "__ballot(1)" if is_hip else "__activemask()"
    source = _HIP * is_hip + _BRANCH.format(steps=_MOST_STEPS, active=active, body=body)
    marks = np.full((_THREADS, _MOST_STEPS), -1, np.int32)
    masks = np.zeros(marks.shape, np.uint64)
    Kernel(source, "probe")(marks, masks, grid=1, block=_THREADS, arch=target.name)
    if (marks == -2).any():
        raise WorkbenchError(f"a thread passes more than {_MOST_STEPS} marks; shorten the loop")
    rows: dict[tuple[int, int], set[int]] = {}
    for thread, step in np.argwhere(marks >= 0).tolist():
        mark, mask = int(marks[thread, step]), int(masks[thread, step])
        visit = int((marks[thread, :step] == mark).sum())
        first = thread - thread % target.wave_size
        lanes = (first + lane for lane in range(target.wave_size) if mask >> lane & 1)
        rows.setdefault((mark, visit), set()).update(lanes)
    return dict(sorted(rows.items()))


def _draw_steps(
    plot: Any, target: Target, rows: dict[tuple[int, int], set[int]], labels: list[str]
) -> float:
    issued = 0
    for row, active in enumerate(rows.values()):
        waves = {thread // target.wave_size for thread in active}
        issued += len(waves) * target.wave_size
        for thread in range(_THREADS):
            style: dict[str, Any] = {"color": BLUE if thread in active else PALE}
            if thread not in active and thread // target.wave_size in waves:
                style = {"facecolor": "white", "edgecolor": ORANGE, "hatch": "///"}
            plot.add_patch(Rectangle((thread - 0.38, row - 0.36), 0.76, 0.72, lw=0.5, **style))
    texts = [labels[mark] + (f" ({visit + 1})" if visit else "") for mark, visit in rows]
    plot.set(xlim=(-1, _THREADS), ylim=(len(rows) - 0.5, -0.5), xticks=range(0, _THREADS, 8))
    plot.set_yticks(range(len(rows)), texts, parse_math=False)
    plot.spines[:].set_visible(False)
    return sum(map(len, rows.values())) / issued
