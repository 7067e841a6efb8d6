"""Data that is announced before it is sure to be visible."""

from collections.abc import Iterator

from workbench.convert.rule import Result, report, rule
from workbench.convert.unit import Unit
from workbench.convert.warps.accesses import SYNCHRONISING, Scope
from workbench.convert.warps.signals import publications


@rule("missing-fence", "report", triggers=SYNCHRONISING)
def missing_fence(unit: Unit) -> Iterator[Result]:
    """Finds data that is published by an atomic or a flag with no fence in between.

    A write is a signal if some loop waits on it, if it releases a lock, if its result picks the
    last block to finish, or if its variable is named like `flag`, `ready` or `done`.

    ## Why
    Plain atomics order nothing else, on NVIDIA's GPUs and on AMD's. A reader can see the signal
    and still get the old data. Code that got away with this on one cache hierarchy may not on
    another, and the simulator does not test weak memory ordering. `__threadfence()` is a
    device-wide fence on both; it belongs between the write and the signal.

    ## Example
    ```cpp
    partial[blockIdx.x] = sum;
    bool last = atomicInc(&finished, gridDim.x) == gridDim.x - 1;
    ```
    should be
    ```cpp
    partial[blockIdx.x] = sum;
    __threadfence();
    bool last = atomicInc(&finished, gridDim.x) == gridDim.x - 1;
    ```
    """
    for found in unit.memo(publications):
        if found.scope == Scope.NONE:
            fence = "__threadfence_system()" if found.needed == Scope.SYSTEM else "__threadfence()"
            late = " (the fence after it comes too late)" if found.is_fenced_after else ""
            yield report(
                found.signal.site,
                "warning",
                f"this publishes the write to `{found.data.token.text}` on line "
                f"{found.data.token.line} with no fence in between{late}, so on {{targets}} a "
                f"reader may see the signal before the data; put {fence} between the two",
            )
