from workbench.convert.rule import Unit, rule


@rule("tuning-hints", "safe")
def tuning_hints(unit: Unit) -> None:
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
