from collections.abc import Iterator

from workbench.convert.rule import Result, replace, rule
from workbench.convert.rules._usage import free_uses
from workbench.convert.unit import Unit

_NAMED = ("OsThread", "Category", "CudaDevice", "CudaStream", "CudaEvent", "CuContext", "CuStream")
_NAMES = {
    **{
        name: name
        for name in (
            *("nvtxEventAttributes_t", "nvtxMarkEx", "nvtxRangePushEx", "nvtxRangeStartEx"),
            *("NVTX_VERSION", "NVTX_EVENT_ATTRIB_STRUCT_SIZE", "NVTX_MESSAGE_TYPE_ASCII"),
            *("NVTX_MESSAGE_UNKNOWN", "NVTX_COLOR_ARGB", "NVTX_COLOR_UNKNOWN"),
        )
    },
    **{f"nvtxName{what}{form}": "ignore_name" for what in _NAMED for form in ("", "A")},
}


@rule("nvtx-events", "safe", triggers=_NAMES)
def nvtx_events(unit: Unit) -> Iterator[Result]:
    """Moves NVTX's events with attributes, and its calls that name things, to a support header.

    ## Why

    ROCTx has marks and ranges with a message, and nothing else. The support header passes on an
    event's message, and ignores its colour, its category and the names of threads and streams.

    ## Example

    ```cpp
    int depth = nvtxRangePushEx(&event);
    ```

    becomes

    ```cpp
    int depth = cuda_compat::nvtx::nvtxRangePushEx(&event);
    ```
    """
    for token in free_uses(unit, *_NAMES):
        if not token.directive or token.in_macro_body:
            name, reason = f"cuda_compat::nvtx::{_NAMES[token.text]}", f"ROCTx has no {token.text}."
            yield replace(token, name, reason=reason, needs=["cuda_compat/nvtx_events.h"])
