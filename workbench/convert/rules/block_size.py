from math import prod

from workbench.analysis.flow.threads import WARP_SIZE
from workbench.analysis.flow.traces import shape_of
from workbench.convert.rule import Results, Unit, report, rule
from workbench.convert.warps.checks import ONLY_ON, launch_size, traces

_NOTABLE_SHARE = 0.1


@rule("block-size", "report")
def block_size(unit: Unit) -> Results:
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
    for launch in (launch for trace in traces(unit) for launch in trace.of("launch")):
        grid, block = map(shape_of, launch.operands[1:3])
        threads = prod(block or ())
        is_meant = threads < (WARP_SIZE if grid == (1, 1, 1) else 2)
        for size, when in () if is_meant else ONLY_ON.items():
            idle = -threads % size
            if idle >= _NOTABLE_SHARE * (threads + idle):
                message = (
                    f"a block of {threads} threads leaves {idle} of {threads + idle} lanes idle "
                    f"on {{targets}}, whose wavefronts have {size}; use a multiple of {size} if "
                    "the kernel allows it"
                )
                yield report(launch_size(unit, launch, 1), "note", message, when=when)
