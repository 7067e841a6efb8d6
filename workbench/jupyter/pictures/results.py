"""Pictures of a kernel's results and of its resources."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workbench import api
from workbench.api.kernels.comparison import differing
from workbench.errors import WorkbenchError, unknown_name
from workbench.jupyter.pictures.canvas import BLUE, ORANGE, Picture, names, panels, set_title
from workbench.settings import Settings

_MOST_CROSSES = 2000


def difference(
    actual: ArrayLike,
    expected: ArrayLike,
    *,
    rtol: float = Settings.rtol,
    atol: float = Settings.atol,
) -> Picture:
    """The error of each element, with a cross where it is too large. `data` is True there."""
    got, wanted = np.atleast_1d(actual), np.atleast_1d(expected)
    if got.shape != wanted.shape or not got.size:
        raise WorkbenchError(f"cannot compare arrays of shapes {got.shape} and {wanted.shape}")
    differs = differing(got, wanted, rtol, atol)
    with np.errstate(invalid="ignore"):
        error = np.ma.masked_invalid(np.abs(got.astype(complex) - wanted))
    caption = (
        f"{differs.sum():,} of {differs.size:,} elements differ; "
        f"the largest finite error is {error.filled(0).max():.3g}"
    )
    wrong = np.flatnonzero(differs)
    wrong = wrong[:: len(wrong) // _MOST_CROSSES + 1]
    cross = {"marker": "x", "color": ORANGE, "s": 14, "linewidths": 0.8}
    if got.ndim == 1:
        figure, (plot,) = panels(1, 2.4)
        plot.plot(error, color=BLUE, linewidth=1)
        plot.scatter(wrong, error.filled(0)[wrong], **cross)
        plot.set(xlabel="element", ylabel="absolute error")
    else:
        figure, (plot,) = panels(1, 4.4, width=5.8)
        image = plot.imshow(error.reshape(-1, got.shape[-1]), cmap="Blues", aspect="auto", vmin=0)
        rows, columns = np.divmod(wrong, got.shape[-1])
        plot.scatter(columns, rows, **cross)
        plot.set(xlabel="column", ylabel="row")
        figure.colorbar(image, label="absolute error")
    set_title(plot, caption)
    return Picture(figure, caption, differs)


def occupancy(
    path: str | os.PathLike[str],
    kernel: str | None = None,
    *,
    arch: str | Sequence[str] = ("gfx1100", "gfx942"),
    **options: Any,
) -> Picture:
    """The waves that fit on a SIMD, from the compiled kernel's registers and shared memory.

    `data` has them by target and block size. It is a limit, not a measured speed.
    """
    figure, plots = panels(len(names(arch)), 2.1)
    waves, captions = {}, []
    for name, plot in zip(names(arch), plots, strict=True):
        with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
            api.compile(path, Path(folder, "kernel.o"), object_only=True, arch=name, **options)
            objects = api.inspect(Path(folder, "kernel.o")).code_objects
        kernels = {one.name.split("(")[0]: (code, one) for code in objects for one in code.kernels}
        if kernel and kernel not in kernels:
            raise unknown_name("kernel", kernel, kernels)
        if not kernel and len(kernels) != 1:
            raise WorkbenchError(f"name a kernel; {path} has {', '.join(kernels) or 'none'}")
        code, chosen = kernels[kernel or next(iter(kernels))]
        sizes = range(32, chosen.max_block_size + 1, 32)
        fits = {size: fit for size in sizes if (fit := code.occupancy(chosen, size))}
        waves[name] = {size: fit.waves for size, fit in fits.items()}
        bars = plot.bar(list(fits), list(waves[name].values()), width=24, color=BLUE)
        for size, bar in zip(fits, bars, strict=True):
            if size % chosen.wavefront_size:
                bar.set(facecolor="white", edgecolor=ORANGE, hatch="///")
        most = max((fit.most_waves for fit in fits.values()), default=1)
        plot.set(ylim=(0, most), ylabel="waves on a SIMD", xticks=range(0, 1025, 128))
        captions.append(
            f"{name}: {chosen.vgprs} vector registers, {chosen.lds_bytes} bytes of shared memory"
        )
        set_title(plot, captions[-1])
    plots[-1].set_xlabel("threads in a block (hatched: its last wave is half empty)")
    return Picture(figure, f"Occupancy by block size. {'. '.join(captions)}.", waves)
