from workbench.convert import facts
from workbench.convert.rewrites import listed
from workbench.convert.rule import Results, Unit, replace, report, rule
from workbench.source.syntax import Call
from workbench.source.tokens import Span

_L2_LIMITS = facts.expand("cudaLimit{PersistingL2CacheSize,MaxL2FetchGranularity}")
_L2_LIMITS += facts.expand("CU_LIMIT_{PERSISTING_L2_CACHE_SIZE,MAX_L2_FETCH_GRANULARITY}")


@rule("tuning-hints", "safe")
def tuning_hints(unit: Unit) -> Results:
    """Drops hints about NVIDIA's caches that HIP cannot express and that change no result.

    ## Why
    Setting aside L2 for persisting data, or choosing its fetch size, only tunes speed. HIP has no
    such calls, so each becomes `hipSuccess`, with a note. The named shares of shared memory become
    the percentages that they stand for.

    ## Example
    ```diff
    -auto status = cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, bytes);
    +auto status = ((void)(bytes), hipSuccess);
    ```
    """
    for call in unit.calls("cudaDeviceSetLimit", "cuCtxSetLimit"):
        if len(call.arguments) == 2 and call.arguments[0].text in _L2_LIMITS:
            yield from _drop(call, "((void)(", call.arguments[1], "), hipSuccess)")
    for call in unit.calls("cudaCtxResetPersistingL2Cache", "cuCtxResetPersistingL2Cache"):
        yield from _drop(call, "hipSuccess")
    yield from listed(unit, "tuning-hints")


def _drop(call: Call, *instead: str | Span) -> Results:
    reason = "HIP has no control over what stays in L2, which affects only speed."
    yield replace(call.span, *instead, reason=reason)
    yield report(call.name, "note", "this hint about L2 is dropped, since HIP has none like it")
