from workbench.convert.rule import Unit, rule


@rule("memory-compression", "safe")
def memory_compression(unit: Unit) -> None:
    """Keeps requests for compressible memory, which ROCm takes and ignores.

    ## Why
    Compression only saves bandwidth, and a program sees the same bytes without it. `hipMemCreate`
    has the field for it, but HIP has no names for its values, and no attribute to ask for. So the
    names become their numbers, and the port is told of support wherever it can make the request.

    ## Example
    ```diff
    -properties.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_GENERIC;
    +properties.allocFlags.compressionType = 1;
    ```
    """
