from collections.abc import Iterator

from workbench.analysis.flow.events import Scope
from workbench.analysis.flow.signals import publications
from workbench.analysis.flow.traces import Trace
from workbench.convert.rule import Report, Results, Unit, report, rule
from workbench.convert.warps.checks import checked, site


@rule("missing-fence", "report")
def missing_fence(unit: Unit) -> Results:
    """Finds data that is published by an atomic or a flag with no fence in between.

    A write is a signal if some loop waits on it, if it releases a lock, if its result picks the
    last block to finish, or if its variable is named like `flag`, `ready` or `done`.

    ## Why
    Plain atomics order nothing else, on NVIDIA's GPUs and on AMD's. A reader can see the signal
    and still get the old data. Code that got away with this on one cache hierarchy may not on
    another, and the simulator does not test weak memory ordering. `__threadfence()` is a
    device-wide fence on both; it belongs between the write and the signal.

    ## Example
    Without the fence, the last line gets a warning:
    ```diff
     partial[blockIdx.x] = sum;
    +__threadfence();
     bool last = atomicInc(&finished, gridDim.x) == gridDim.x - 1;
    ```
    """
    return checked(unit, _unfenced)


def _unfenced(unit: Unit, traces: list[Trace]) -> Iterator[Report]:
    for found in (one for one in publications(traces) if not one.scope):
        fence = "__threadfence_system()" if found.needed == Scope.SYSTEM else "__threadfence()"
        late = " (the fence after it comes too late)" if found.is_fenced_after else ""
        message = (
            f"this publishes the write to `{found.data.location.variable}` on line "
            f"{site(unit, found.data).line} with no fence in between{late}, so on {{targets}} a "
            f"reader may see the signal before the data; put {fence} between the two"
        )
        yield report(site(unit, found.signal, found.data), "warning", message)
