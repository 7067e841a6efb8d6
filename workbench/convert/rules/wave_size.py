"""Code that assumes 32 lanes but calls functions that work on a whole wavefront."""

from collections.abc import Iterator

from workbench.convert.rule import Result, When, report, rule
from workbench.convert.unit import Unit
from workbench.convert.warps.assumptions import WHOLE_WAVE, assumptions
from workbench.convert.warps.names import on_waves


@rule("wave-size", "report", triggers=WHOLE_WAVE)
def wave_size(unit: Unit) -> Iterator[Result]:
    """Finds assumptions about 32 lanes in code that works on whole wavefronts.

    It reads HIP, and CUDA when `logical-warps` is off. A 32 alone is no finding: it must meet a
    shuffle without a width, a vote, a ballot or `warpSize`.

    | What | Severity |
    |---|---|
    | A 32-bit mask, which does not compile | error |
    | A constant mask that differs from the lanes that make the call, which traps | error |
    | A ballot or a match that is cut to 32 bits | error |
    | Shuffles whose distances stop at 16 | warning; error beside `warpSize` |
    | An index from `warpSize` that overruns its array | error; warning in blocks of unknown size |
    | `% 32`, `& 31`, `/ 32` or `>> 5` of a thread's number | warning |
    | `1u << lane` as a mask of lanes | warning |
    | A constant named like `WARP_SIZE` that is 32 | warning |

    ## Why
    On gfx9 (MI50 to MI350) a wavefront has 64 lanes. Code that mixes the two sizes often compiles,
    and is right on RDNA, but drops or double-counts half of its values there.

    ## Example
    ```cpp
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down(value, offset);
    if (threadIdx.x % warpSize == 0) atomicAdd(out, value);
    ```
    should start at `warpSize / 2`.
    """
    is_cuda = unit.language == "cuda"
    for found in assumptions(unit):
        when = When(off=("logical-warps",) * is_cuda, target=on_waves(found.wave_size).target)
        advice = "enable logical-warps" if is_cuda else found.advice
        message = f"{found.fault}; {advice}"
        yield report(found.where, found.severity, message, when=when, unless_edited=is_cuda)
