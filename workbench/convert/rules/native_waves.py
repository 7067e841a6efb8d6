"""Warp idioms use the whole wavefront, where that provably gives the same result."""

from collections.abc import Iterator

from workbench.convert.rule import Change, Replacement, Result, report, rule
from workbench.convert.unit import Unit
from workbench.convert.warps.idioms import Widening, helper_reduction, widenings
from workbench.convert.warps.names import ON_WIDE_WAVES, SHUFFLES, VOTES, builtin_uses
from workbench.source.syntax import function_at

_REASON = "This gives the same result on a whole wavefront, with half as many partial results."


@rule("native-waves", "opt-in", triggers=SHUFFLES | VOTES)
def native_waves(unit: Unit) -> Iterator[Result]:
    """Widens the warp idioms that it can prove to the native wavefront.

    | Idiom | What must hold |
    |---|---|
    | A warp's sum that lane 0 adds with `atomicAdd` | All warps add to one address. |
    | The same with a minimum or maximum | Also, every launch has a multiple of 64 threads. |
    | A count of votes that lane 0 adds with `atomicAdd` | All warps add to one address. |
    | A block's reduction in two stages | Multiples of 64 threads; only thread 0 reads it. |

    Every thread must get to the idiom, and nothing else may read its partial results. A helper
    such as `warp_sum` is widened if all of its calls are in these idioms. The rest stays on logical
    warps, with a note.

    ## Why
    One wavefront of 64 lanes then makes one atomic or one partial result instead of two. The rule
    is opt-in because floating-point sums change their order: let `verify` compare the results.

    ## Example
    ```cpp
    for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(0xffffffff, value, step);
    if (threadIdx.x % 32 == 0) atomicAdd(out, value);
    ```
    becomes
    ```cpp
    for (int step = warpSize / 2; step > 0; step /= 2) value += __shfl_down(value, step);
    if (__lane_id() == 0) atomicAdd(out, value);
    ```
    """
    found = _with_whole_helpers(unit, list(widenings(unit)))
    groups = [list(widening.replacements) for widening in found if not widening.helper_calls]
    groups += filter(None, [_with_helpers(unit, [each for each in found if each.helper_calls])])
    for edits in groups:
        edits.sort(key=lambda edit: edit.span.start)
        yield Change(tuple(edits), _REASON, priority=1)
    widened = [edit.span for edits in groups for edit in edits]
    noted = set()
    for token in builtin_uses(unit, SHUFFLES | VOTES):
        function = function_at(token)
        place = function.name if function else token
        if place not in noted and not any(edit.contains(token) for edit in widened):
            noted.add(place)
            message = "this is not widened: it is no idiom that is provably right on {targets}"
            yield report(token, "note", message, when=ON_WIDE_WAVES)


def _with_whole_helpers(unit: Unit, found: list[Widening]) -> list[Widening]:
    """Drops those that share a helper with code that stays narrow."""
    while True:
        covered = {call for widening in found for call in widening.helper_calls}
        names = {call.text for call in covered}
        uses = [token for file in unit.all_files for token in file.named(*names)]
        definitions = {function.name for use in uses if (function := function_at(use))}
        narrow = {use.text for use in uses if use not in covered and use not in definitions}
        if unit.main.path.suffix.lower() != ".cu":
            narrow = names  # A header's helper may have callers that are out of sight.
        if not narrow:
            return found
        found = [each for each in found if narrow.isdisjoint(c.text for c in each.helper_calls)]


def _with_helpers(unit: Unit, found: list[Widening]) -> list[Replacement]:
    edits = [edit for widening in found for edit in widening.replacements]
    for name in {call.text for widening in found for call in widening.helper_calls}:
        helper = helper_reduction(unit, name)
        edits += helper[1].replacements if helper else ()
    return edits
