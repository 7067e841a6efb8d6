"""What the rules about warps share: the walks of a unit, and where their findings apply."""

from collections.abc import Callable, Iterable

from workbench.analysis.flow.events import Event
from workbench.analysis.flow.threads import WARP_SIZE, WIDE_WAVE, Block
from workbench.analysis.flow.traces import Trace, trace_all
from workbench.analysis.program import Passes
from workbench.convert.rule import VENDOR_MACRO, Report, Results, Unit, When
from workbench.source.branches import builds_for, forced
from workbench.source.memo import remembered
from workbench.source.tokens import Span

FULL_MASK = 0xFFFFFFFF
SIZE_ATTRIBUTES = frozenset({"cudaDevAttrWarpSize", "CU_DEVICE_ATTRIBUTE_WARP_SIZE"})
ON_WIDE_WAVES = When(target=lambda target: target.wave_size == WIDE_WAVE)
ONLY_ON = {WARP_SIZE: When(target=lambda one: one.wave_size == WARP_SIZE), WIDE_WAVE: ON_WIDE_WAVES}
FROM = {WARP_SIZE: When(), WIDE_WAVE: ON_WIDE_WAVES}
"""For a fault that shows on wavefronts of at least this size."""

_MOST_OTHER_BUILDS = 3
_ORDERS_THREADS = r".*(atomic|fence|shfl|ballot|[^A]sync\b|syncthreads|syncwarp|volatile)"


def traces(unit: Unit) -> list[Trace]:
    """Of the code that can run in this build."""
    return [trace for trace in _all_traces(unit) if trace.is_used]


def checked(unit: Unit, check: Callable[[Unit, list[Trace]], Iterable[Report]]) -> Results:
    """A check's findings, with notes for those in code that this build cannot run.

    A place that many calls or instances get to is reported once, by its gravest finding.
    """
    found: dict[Span, Report] = {}
    for one in sorted(check(unit, traces(unit)), key=_mildness):
        found.setdefault(one.span, one)
    unused = [trace for trace in _all_traces(unit) if not trace.is_used]
    for case, others in (("if something calls this", unused), *_other_builds(unit)):
        for one in check(unit, others):
            note = one._replace(severity="note", message=f"{case}: {one.message}")
            found.setdefault(one.span, note)
    yield from found.values()


def _mildness(found: Report) -> tuple[bool, bool]:
    return found.severity != "error", found.when.target is not None


@remembered
def _all_traces(unit: Unit) -> list[Trace]:
    return _trace(unit.passes) if unit.has("__global__", "__device__") else []


def _trace(passes: Passes) -> list[Trace]:
    device, host = passes.programs[0], passes.programs[-1]
    hides_launches = len(host.of("CUDAKernelCallExpr")) > len(device.of("CUDAKernelCallExpr"))
    on_host = [trace for trace in trace_all(host) if not trace.on_device] if hides_launches else []
    return trace_all(device) + on_host


@remembered
def _other_builds(unit: Unit) -> list[tuple[str, list[Trace]]]:
    """The traces under other `-D` options, which turn on the branches where threads may meet."""
    meetings = (one for trace in traces(unit) for one in trace.of("barrier", "warp", "acquire"))
    helpers = {call.name for one in meetings for call in one.context.calls}
    helpers.update(trace.function.name for trace in _all_traces(unit) if not trace.is_used)
    helpers.update(unit.like(_ORDERS_THREADS))
    macros = (one.directive.macro for one in unit.named(*helpers) if one.directive)
    helpers.update(macro.text for macro in macros if macro)
    tokens = unit.named(*helpers) if unit.has("__global__", "__device__") else []
    wanted = (one for one in tokens if unit.is_inactive(one) and not one.is_under(VENDOR_MACRO))
    left_out = (list(filter(unit.program.skips_branch, token.branches)) for token in wanted)
    case = "in a build that takes the branches which yours leaves out"
    return [
        (case, _trace(unit.parse(unit.language, [*forced(unit.directives, choices), *unit.mends])))
        for choices in builds_for(left_out)[:_MOST_OTHER_BUILDS]
    ]


def site(unit: Unit, event: Event, beside: Event | None = None) -> Span:
    """Where to report it: at the event, or at the call where its way and that of `beside` part."""
    pairs = enumerate(zip(event.path, beside.path if beside else (), strict=False), 1)
    depth = next((depth for depth, (own, other) in pairs if own is not other), None)
    places = (node.span for node in reversed(event.path[:depth]))
    return next(filter(None, places), unit.start)


def launch_size(unit: Unit, launch: Event, index: int) -> Span:
    """Where one of the sizes between the chevrons is written."""
    configuration = launch.node.child("configuration")
    place = configuration.arguments[index].span if configuration else None
    return place or site(unit, launch)


def first_failure(
    unit: Unit, trace: Trace, judge: Callable[[Block, int], bool | None]
) -> tuple[int, bool] | None:
    """The narrowest wavefront on which `judge` finds a fault, and whether it is sure of one."""
    for size in (WARP_SIZE, WIDE_WAVE):
        blocks = trace.blocks(size if not unit.is_cuda else WARP_SIZE)
        if verdicts := {judge(block, size) for block in blocks} - {None}:
            return size, True in verdicts
    return None
