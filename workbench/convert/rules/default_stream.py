from workbench.convert.rule import Results, Unit, replace, rule

_CUDA, _HIP = "CUDA_API_PER_THREAD_DEFAULT_STREAM", "HIP_API_PER_THREAD_DEFAULT_STREAM"
_HOST_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")


@rule("default-stream", "safe", triggers={_CUDA})
def default_stream(unit: Unit) -> Results:
    """Renames the macro that gives each host thread a default stream of its own.

    ## Why
    HIP ignores CUDA's macro. A C or C++ file that defines it gets HIP's, and so does a file that
    only tests it. In a `.cu` file a definition stays as it is: nvcc has included the runtime's
    header by then, so it never had an effect. There the compiler's flag decides; see
    [streams](../streams.md#the-per-thread-default-stream).

    ## Example
    ```diff
    -#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    +#ifdef HIP_API_PER_THREAD_DEFAULT_STREAM
    ```
    """
    if _CUDA not in unit.macros or unit.main.suffix in _HOST_SUFFIXES:
        for token in unit.named(_CUDA):
            yield replace(token, _HIP, reason="This is HIP's name for the macro.")
