from workbench.convert.rule import Unit, rule


@rule("nvtx-events", "safe")
def nvtx_events(unit: Unit) -> None:
    """Moves NVTX's events with attributes, its domains and its C++ ranges to support headers.

    ## Why
    ROCTx has marks and ranges with a message, and nothing else. The support headers pass on an
    event's message. They ignore its colour, category, payload and domain, and the names of threads
    and streams.

    ## Example
    ```diff
    -int depth = nvtxRangePushEx(&event);
    +int depth = cuda_compat::nvtx::nvtxRangePushEx(&event);
    ```
    """
