from workbench.convert import facts
from workbench.convert.rule import Results, Unit, When, fault, include_instead, rule
from workbench.convert.warps.checks import ON_WIDE_WAVES
from workbench.source.tokens import Directive

_HEADERS = facts.table("group_headers")
_MAIN, _HIPS = "cooperative_groups.h", "hip/hip_cooperative_groups.h"
_LOGICAL, _NATIVE = When(on=("logical-warps",)), When(off=("logical-warps",))


@rule("cooperative-groups", "safe")
def cooperative_groups(unit: Unit) -> Results:
    """Gives cooperative groups their 32-lane tiles, reductions, scans and copies.

    Only the includes change. A source file that just uses its block as a group gets HIP's own
    header. Any other gets a support header with CUDA's classes: blocks, grids, tiles of 1 to 1024
    threads, coalesced groups, labelled and binary partitions, `reduce`, the scans, `invoke_one`
    and `memcpy_async`. Clusters and multi-grid groups are error findings.

    The support header's groups are made of logical warps. With `logical-warps` off, every file
    gets HIP's own header, and an include that HIP lacks is an error finding.

    ## Why
    HIP has no `reduce.h`, `scan.h` or `memcpy_async.h`. Its coalesced groups span all 64 lanes of
    a wavefront, its masks have 64 bits, and its tiles cannot shuffle structures.

    ## Example
    ```diff
    -#include <cooperative_groups.h>
    -#include <cooperative_groups/reduce.h>
    +#include "cuda_compat/cooperative_groups_main.h"
    +#include "cuda_compat/cooperative_groups_reduce.h"
    ```
    """
    for directive in unit.includes(*_HEADERS):
        if _hip_suffices(unit, directive):
            reason = "HIP's cooperative groups have all that this file uses."
            yield include_instead(directive, _HIPS, reason)
        else:
            reason = "HIP's cooperative groups assume whole wavefronts, and lack the collectives."
            ours = _HEADERS[directive.header or ""]
            yield include_instead(directive, ours, reason, when=_LOGICAL)
            yield from _without_logical_warps(unit, directive)


def _without_logical_warps(unit: Unit, directive: Directive) -> Results:
    if directive.header != _MAIN:  # `missing-header` gives the error.
        message = f"the support header for {directive.header} needs logical-warps; enable that rule"
        yield fault(directive.tokens[0], message, "note", when=_NATIVE)
        return
    reason = "With logical-warps off, the groups are HIP's own."
    yield include_instead(directive, _HIPS, reason, when=_NATIVE)
    for token in unit.uses("tiled_partition", "coalesced_threads")[:1]:
        message = (
            "these are HIP's own groups, so on {targets} a coalesced group spans 64 lanes and a "
            "mask has 64 bits; enable logical-warps"
        )
        yield fault(token, message, "warning", when=_NATIVE._replace(target=ON_WIDE_WAVES.target))


def _hip_suffices(unit: Unit, directive: Directive) -> bool:
    """Never in a header: the two versions cannot meet, and some other includer may need ours."""
    included = [found.header for found in unit.directives if found.header in _HEADERS]
    is_source = directive.hash.file is unit.main and unit.main.suffix == ".cu"
    is_plain = not unit.has(*facts.groups("groups_beyond_hip"))
    return included == [_MAIN] and is_source and is_plain
