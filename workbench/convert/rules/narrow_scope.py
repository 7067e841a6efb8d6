from collections.abc import Iterator
from itertools import chain

from workbench.analysis.flow.events import Scope
from workbench.analysis.flow.signals import publications
from workbench.analysis.flow.terms import BLOCK, demands
from workbench.analysis.flow.traces import Trace
from workbench.convert.rule import Report, Results, Unit, report, rule
from workbench.convert.warps.checks import checked, site

_REACHES = {Scope.BLOCK: "its own block", Scope.DEVICE: "this GPU"}
_READERS = {
    Scope.DEVICE: ("another block", "__threadfence()"),
    Scope.SYSTEM: ("the host or another GPU", "__threadfence_system()"),
}


@rule("narrow-scope", "report")
def narrow_scope(unit: Unit) -> Results:
    """Finds fences and atomics whose scope leaves out the threads that rely on them.

    It reports a block's fence before a signal to other blocks, a device's fence before a signal
    to the host, and a block-scoped atomic on global memory that all blocks share.

    ## Why
    A narrow scope lets the compiler skip the cache operations that others need. NVIDIA's GPUs
    often do more than the scope asks, so the fault may first show after a port.

    ## Example
    ```cpp
    data[i] = value;
    __threadfence_block();
    atomicExch(ready, 1);  // Another block waits for this.
    ```
    needs `__threadfence()`.
    """
    return chain(checked(unit, _fences), checked(unit, _block_atomics))


def _fences(unit: Unit, traces: list[Trace]) -> Iterator[Report]:
    for found in publications(traces):
        if Scope.NONE < found.scope < found.needed:
            readers, fence = _READERS[found.needed]
            message = (
                f"this orders the write to `{found.data.location.variable}` only for "
                f"{_REACHES[found.scope]}, but line {site(unit, found.signal, found.data).line} "
                f"signals to {readers}, which on {{targets}} may then read old data; use {fence}"
            )
            yield report(site(unit, found.fence or found.signal, found.data), "warning", message)


def _block_atomics(unit: Unit, traces: list[Trace]) -> Iterator[Report]:
    kernels = (trace for trace in traces if trace.is_kernel and not trace.has_one_block)
    for atomic in (one for kernel in kernels for one in kernel.of("update", "acquire", "poll")):
        if atomic.scope == Scope.BLOCK and atomic.location.is_global:
            tests = (one for guard in atomic.context.guards.items() for one in demands(*guard))
            picks = [test for test, holds in tests if test.op != "<" and holds == (test.op == "==")]
            if not any(value.sources & BLOCK for value in (atomic.operands[0], *picks)):
                message = (
                    "this is atomic only within a block, but every block updates "
                    f"`{atomic.location.name}`, so on {{targets}} updates may be lost; use the "
                    "device's scope, as atomicAdd has it"
                )
                yield report(site(unit, atomic), "warning", message)
