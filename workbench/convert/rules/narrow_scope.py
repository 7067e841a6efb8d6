"""Fences and atomics that do not reach the threads that rely on them."""

from collections.abc import Iterator

from workbench.convert.rule import Result, report, rule
from workbench.convert.unit import Unit
from workbench.convert.warps.accesses import SYNCHRONISING, Scope, accesses
from workbench.convert.warps.blocks import has_one_block
from workbench.convert.warps.names import BLOCK_NUMBERS
from workbench.convert.warps.signals import publications
from workbench.convert.warps.statements import guards
from workbench.convert.warps.variables import depends_on
from workbench.convert.warps.waits import synchronising_functions
from workbench.source.syntax import Function

_REACHES = {Scope.BLOCK: "its own block", Scope.DEVICE: "this GPU"}
_READERS = {
    Scope.DEVICE: ("another block", "__threadfence()"),
    Scope.SYSTEM: ("the host or another GPU", "__threadfence_system()"),
}


@rule("narrow-scope", "report", triggers=SYNCHRONISING)
def narrow_scope(unit: Unit) -> Iterator[Result]:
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
    for found in unit.memo(publications):
        if Scope.NONE < found.scope < found.needed:
            readers, fence = _READERS[found.needed]
            yield report(
                (found.fence or found.signal).site,
                "warning",
                f"this orders the write to `{found.data.token.text}` only for "
                f"{_REACHES[found.scope]}, but line {found.signal.site.line} signals to {readers}, "
                f"which on {{targets}} may then read old data; use {fence}",
            )
    for function in unit.memo(synchronising_functions):
        if function.is_kernel:
            yield from _block_atomics(unit, function)


def _block_atomics(unit: Unit, kernel: Function) -> Iterator[Result]:
    for access in accesses(unit, kernel):
        location = access.location
        if access.scope != Scope.BLOCK or not (location and location.is_global and access.address):
            continue
        places = [access.address, *(guard.condition for guard in guards(access.site))]
        picks_block = (place for place in places if place is places[0] or "==" in place.text)
        is_own = any(depends_on(unit, place, BLOCK_NUMBERS) for place in picks_block)
        if not is_own and not has_one_block(unit, kernel):
            yield report(
                access.token,
                "warning",
                f"this is atomic only within a block, but every block updates `{location.name}`, "
                "so on {targets} updates may be lost; use the device's scope, as atomicAdd has it",
            )
