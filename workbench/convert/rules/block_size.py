"""Blocks that leave part of a wavefront idle."""

from collections.abc import Iterator
from functools import partial
from math import prod

from workbench.convert.rule import Result, When, report, rule
from workbench.convert.unit import Unit
from workbench.convert.warps.blocks import kernel_launches, shape_of
from workbench.convert.warps.names import WARP_SIZE, WIDE_WAVE
from workbench.targets import Target

_NOTABLE_SHARE = 0.1


@rule("block-size", "report")
def block_size(unit: Unit) -> Iterator[Result]:
    """Notes launches whose blocks leave a tenth or more of their wavefronts' lanes idle.

    Blocks of one thread, and lone blocks of less than a warp, are plainly meant and get no note.

    ## Why
    A block takes whole wavefronts. On 64 lanes a block of 32 threads idles half of them, and one
    of 96 a quarter. Blocks of 128 or 256 waste nothing. Results are not affected.

    ## Example
    ```cpp
    scale<<<blocks, 96>>>(data);
    ```
    runs better with 64 or 128 threads a block.
    """
    for launch in unit.memo(kernel_launches):
        shape = shape_of(unit, launch.block)
        threads = prod(shape) if shape else 1
        if threads == 1 or (threads < WARP_SIZE and shape_of(unit, launch.grid) == (1, 1, 1)):
            continue
        for size in (WARP_SIZE, WIDE_WAVE):
            idle = -threads % size
            if idle >= _NOTABLE_SHARE * (threads + idle):
                yield report(
                    launch.block,
                    "note",
                    f"a block of {threads} threads leaves {idle} of {threads + idle} lanes idle "
                    f"on {{targets}}, whose wavefronts have {size}; use a multiple of {size} if "
                    "the kernel allows it",
                    when=When(target=partial(_has_wave_size, size)),
                )


def _has_wave_size(size: int, target: Target) -> bool:
    return target.wave_size == size
