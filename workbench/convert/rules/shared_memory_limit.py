from collections import Counter

from workbench.analysis.nodes import Node
from workbench.convert import facts
from workbench.convert.rule import Report, Results, Unit, When, report, rule
from workbench.convert.warps.checks import launch_size, site, traces
from workbench.findings import Severity
from workbench.source.tokens import Where
from workbench.targets import KIB, TARGETS

_OPT_IN = facts.expand("{cuda,hip}FuncAttributeMaxDynamicSharedMemorySize")
_OPT_IN += facts.expand("{CU,HIP}_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES")
_AMD = [target for target in TARGETS.values() if target.vendor == "amd"]
_LEAST = min(target.shared_bytes for target in _AMD)


@rule("shared-memory-limit", "report", triggers={"__shared__", *_OPT_IN})
def shared_memory_limit(unit: Unit) -> Results:
    """Finds kernels that need more shared memory than a target has.

    ## Why
    A block on NVIDIA's recent GPUs can opt in to as much as 227 KiB. AMD's have 64 KiB, except
    gfx950 with 160 KiB. Above that, static arrays do not compile, and a launch fails. The finding
    is an error where the size is a constant. It is a warning where the size is not known, or where
    the program asks the device for its limit.

    ## Example
    ```cpp
    exchange<<<1, 32, 80 * 1024>>>(out);
    ```
    gets an error for every target but gfx950.
    """
    # Without the opt-in, CUDA itself allows only 48 KiB.
    if unit.is_cuda and not unit.has(*_OPT_IN):
        return
    asks = unit.like("(?i).*(sharedmemper|max_?shared_?memory_?per)")
    severity: Severity = "warning" if asks else "error"
    static: Counter[Node] = Counter()
    for trace in traces(unit):
        for array in {event.node: event for event in trace.of("shared")}.values():
            static[trace.function] += array.node.type.size
            if (total := static[trace.function]) > _LEAST:
                yield _too_much(site(unit, array), "error", total, "the kernel does not compile")
    for event in (event for trace in traces(unit) for event in trace.of("launch", "call")):
        if event.kind == "launch" and (dynamic := event.operands[3].constant):
            total = dynamic + static[event.operands[0].label]
            yield _too_much(launch_size(unit, event, 2), severity, total, "the launch fails")
        elif "SetAttribute" in event.name and any(p.name in _OPT_IN for p in event.node.walk()):
            where = event.node.arguments[2].span or site(unit, event)
            if (wanted := event.operands[2].constant) is not None:
                yield _too_much(where, severity, wanted, "this call and the launch fail")
            elif not asks:
                message = (
                    f"a block has {_LEAST // KIB} KiB of shared memory on {{targets}}, and a "
                    "launch fails if this asks for more; bound the size by the device's "
                    "sharedMemPerBlock"
                )
                when = When(target=lambda target: target.shared_bytes == _LEAST)
                yield report(where, "warning", message, when=when)


def _too_much(where: Where, severity: Severity, size: int, outcome: str) -> Report:
    """Counts only for the targets that have less than `size`."""
    roomy = [target.name for target in _AMD if target.shared_bytes >= size]
    limit = max((t.shared_bytes for t in _AMD if t.shared_bytes < size), default=_LEAST)
    limits = f"{_LEAST // KIB} KiB" if limit == _LEAST else f"at most {limit // KIB} KiB"
    message = (
        f"this needs {size / KIB:.4g} KiB of shared memory a block, but the limit is {limits} on "
        f"{{targets}}, so {outcome}; use smaller tiles or keep part of the data in global memory"
    )
    message += f", or build for {', '.join(roomy)}" if roomy else ""
    return report(where, severity, message, when=When(target=lambda t: t.shared_bytes < size))
