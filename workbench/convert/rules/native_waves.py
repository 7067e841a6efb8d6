from collections import Counter

from workbench.analysis.flow.library import SHUFFLES, VOTES
from workbench.analysis.nodes import Node
from workbench.convert.rule import Change, Results, Unit, report, rule
from workbench.convert.warps.checks import ON_WIDE_WAVES, traces
from workbench.convert.warps.idioms import Idioms, Widening

_REASON = "This gives the same result on a whole wavefront, with half as many partial results."


@rule("native-waves", "opt-in", triggers=SHUFFLES | VOTES)
def native_waves(unit: Unit) -> Results:
    """Widens the warp idioms that it can prove to the native wavefront.

    | Idiom | What must hold |
    |---|---|
    | A warp's sum that lane 0 adds with `atomicAdd` | All warps add to one address. |
    | The same with a minimum or maximum | Also, every launch has a multiple of 64 threads. |
    | A count of votes that lane 0 adds with `atomicAdd` | All warps add to one address. |
    | A block's reduction in two stages | Multiples of 64 threads; only thread 0 reads it. |

    Every thread must get to the idiom, and nothing else may read its partial results. A helper
    or a template is widened if all of its uses are in these idioms. The rest stays on logical
    warps, with a note.

    ## Why
    One wavefront of 64 lanes then makes one atomic or one partial result instead of two. The rule
    is opt-in because floating-point sums change their order: let `verify` compare the results.

    ## Example
    ```diff
    -for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(0xffffffff, value, step);
    -if (threadIdx.x % 32 == 0) atomicAdd(out, value);
    +for (int step = warpSize / 2; step > 0; step /= 2) value += __shfl_down(value, step);
    +if (__lane_id() == 0) atomicAdd(out, value);
    ```
    """
    found = _agreed(unit, [one for trace in traces(unit) for one in Idioms(trace).widenings()])
    edits = [{edit for made in widening.values() for edit in made} for widening in found]
    counts = Counter(edit for own in edits for edit in own)
    groups = [own for own in edits if all(counts[edit] == 1 for edit in own)]
    for own in filter(None, [*groups, set(counts).difference(*groups)]):
        yield Change(tuple(sorted(own, key=lambda edit: edit.span.start)), _REASON, priority=1)
    widened = {token for edit in counts for token in edit.span.tokens}
    narrow = {}
    for token in reversed(unit.code_uses(*SHUFFLES | VOTES)):
        if token not in widened:
            functions = (node.function for node in unit.passes.at(token)[:1])
            narrow[next((one.token for one in functions if one), token)] = token
    for token in narrow.values():
        message = "this is not widened: it is no idiom that is provably right on {targets}"
        yield report(token, "note", message, when=ON_WIDE_WAVES)


def _agreed(unit: Unit, found: list[Widening]) -> list[Widening]:
    """Drops those that share a helper or a template with code that stays narrow."""
    found = [widening for widening in found if all(_is_editable(unit, e.path) for e in widening)]
    anchors = {(event.node.token, event.kind) for widening in found for event in widening}
    names = {event.node.name for widening in found for event in widening}
    events = (event for trace in traces(unit) for event in trace.events if event.node.name in names)
    alike = [event for event in events if (event.node.token, event.kind) in anchors]
    while True:
        covered = {event for widening in found for event in widening}
        narrow = {event.node.token for event in alike if event not in covered}
        kept = [one for one in found if narrow.isdisjoint(event.node.token for event in one)]
        if len(kept) == len(found):
            return kept
        found = kept


def _is_editable(unit: Unit, path: tuple[Node, ...]) -> bool:
    """A macro, a header's helper or one that dead code names may have uses out of sight."""
    *calls, node = path
    callers = (token for call in calls for token in unit.named(call.name))
    is_seen = not calls or (unit.main.suffix == ".cu" and not any(map(unit.program.skips, callers)))
    is_plain = node.token is not None and node.token.file is unit.main and not node.token.directive
    return is_seen and is_plain
