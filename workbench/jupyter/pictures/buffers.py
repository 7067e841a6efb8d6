"""A picture of how an Ascend C kernel shares out its work and its Unified Buffer."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from workbench.backends.ascend.model.build import build_program
from workbench.backends.ascend.model.run import Layout, run_program
from workbench.errors import WorkbenchError
from workbench.jupyter.pictures.canvas import BLUE, GREY, ORANGE, PALE, Picture, panels, set_title
from workbench.settings_file import load_settings
from workbench.targets import ASCEND_ARCH, KIB, get_target

_STYLES = {"VECIN": (BLUE, ""), "VECOUT": (ORANGE, "//"), "VECCALC": (GREY, "..")}


def tiling(path: str | os.PathLike[str], args: Sequence[object] = (), **options: Any) -> Picture:
    """The first launch of a run on the CPU model. `data` has `blocks`, `buffers`, `writes`."""
    target, settings = get_target(ASCEND_ARCH), load_settings(Path(path), **options)
    run = run_program(build_program([Path(path)], target, settings), list(map(str, args)), settings)
    if not run.layouts:
        raise WorkbenchError("\n".join(map(str, run.trace.faults)) or f"{path} launched no kernel")
    layout = run.layouts[0]
    figure, (cores, buffer) = panels(2, 2.3)
    used = sum(size for _, _, size, _ in layout.buffers)
    captions = (
        f"{layout.kernel}: the bytes that each of {layout.blocks} blocks wrote",
        f"One core's Unified Buffer: {len(layout.buffers)} buffers take {used / KIB:g} "
        f"of {target.shared_bytes // KIB} KiB",
    )
    _draw_cores(cores, layout)
    _draw_buffer(buffer, layout, target.shared_bytes)
    for plot, caption in zip((cores, buffer), captions, strict=True):
        set_title(plot, caption)
    return Picture(figure, ". ".join(captions), layout)


def _draw_cores(plot: Any, layout: Layout) -> None:
    """White lines cut each share at the size of the first output buffer."""
    tile = next((size for position, _, size, _ in layout.buffers if position == "VECOUT"), 0)
    for block, begin, end in layout.writes:
        plot.broken_barh([(begin, end - begin)], (block - 0.4, 0.8), color=BLUE)
        if tile and (end - begin) // tile <= 64:
            plot.vlines(range(begin + tile, end, tile), block - 0.4, block + 0.4, color="white")
    plot.set(xlabel="byte of the result in global memory (white lines: tiles)", ylabel="block")
    plot.invert_yaxis()


def _draw_buffer(plot: Any, layout: Layout, capacity: int) -> None:
    rows = list(dict.fromkeys((position, line) for position, _, _, line in layout.buffers))
    for position, address, size, line in layout.buffers:
        colour, hatch = _STYLES[position]
        row = rows.index((position, line))
        plot.barh(row, size / KIB, left=address / KIB, color=colour, hatch=hatch, edgecolor="white")
    plot.set(xlim=(0, capacity / KIB), xlabel="address, KiB", facecolor=PALE)
    plot.set_yticks(range(len(rows)), [f"{position}, line {line}" for position, line in rows])
    plot.invert_yaxis()
