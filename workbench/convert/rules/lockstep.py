"""Code that needs warps, or lanes, to move independently of their neighbours."""

from collections.abc import Iterator

from workbench.convert.rule import Result, report, rule
from workbench.convert.unit import Unit
from workbench.convert.warps import lockstep as find
from workbench.convert.warps.accesses import SYNCHRONISING
from workbench.convert.warps.names import (
    BARRIERS,
    MASKED,
    WARP_SIZE,
    builtin_uses,
    on_waves,
)

_NAMED_BARRIERS = frozenset(
    {"__barrier_sync", "__barrier_sync_count", "__nvvm_bar_sync", "__nvvm_bar_n"}
    | {"__nvvm_barrier_sync", "__nvvm_barrier_sync_cnt"}
)
_TRIGGERS = {*_NAMED_BARRIERS, *BARRIERS, *MASKED, *SYNCHRONISING, "sync", "cuda_compat"}


@rule("lockstep", "report", triggers=_TRIGGERS)
def lockstep(unit: Unit) -> Iterator[Result]:
    """Finds code that needs the lanes or the two warps of a wavefront to move independently.

    | What | Fails on |
    |---|---|
    | Named barriers | every target |
    | Barriers in branches that differ between neighbouring warps | 64 lanes |
    | A warp that spins until its neighbour sets a flag | 64 lanes |
    | The same two between the lanes of one warp | every target |
    | One shuffle, vote or `__syncwarp` whose lanes come from two call sites | every target |

    Branches at multiples of 64 threads are fine. The conditions are worked out for each thread,
    with the block's shape where a launch gives it.

    ## Why
    A wavefront has one program counter. It runs one side of a branch to its end before it starts
    the other, so the two sides cannot meet or wait for each other. No rewrite can mend that.

    ## Example
    ```cpp
    if (threadIdx.x < 32) { produce(); __syncthreads(); } else { __syncthreads(); consume(); }
    ```
    should be
    ```cpp
    if (threadIdx.x < 32) produce();
    __syncthreads();
    if (threadIdx.x >= 32) consume();
    ```
    """
    for token in builtin_uses(unit, _NAMED_BARRIERS):
        yield report(
            token,
            "error",
            f"{token.text} is a named barrier, which {{targets}} lacks; let the whole block meet "
            "at __syncthreads(), or split the kernel",
            unless_edited=True,
        )
    for clash in find.split_barriers(unit):
        yield _finding(
            clash,
            "{who} go different ways, to this barrier and to the one on line {line}; on {targets} "
            "they move in lockstep, so the wavefront takes both in turn and the block falls out "
            "of step; move the barrier out of the branches, or branch at multiples of 64 threads",
        )
    for clash in find.split_collectives(unit):
        yield _finding(
            clash,
            "the mask names lanes that make this call on line {line}, in the other branch; on "
            "{targets} lanes cannot meet across two call sites, and get wrong values; choose the "
            "arguments in the branches, and make one call after them",
        )
    for clash in find.waits_within_wave(unit):
        yield _finding(
            clash,
            "{who} wait here for each other's write on line {line}; on {targets} they move in "
            "lockstep, so the wait may never end; order them with __syncthreads(), or give the "
            "roles to groups of 64 threads",
        )


def _finding(clash: find.Clash, message: str) -> Result:
    who = "the lanes of a warp" if clash.wave_size == WARP_SIZE else "the two warps of a wavefront"
    who += "" if clash.is_sure else " may"
    text = message.format(who=who, line=clash.other.line, targets="{targets}")
    when = on_waves(clash.wave_size)
    return report(clash.token, "error" if clash.is_sure else "warning", text, when=when)
