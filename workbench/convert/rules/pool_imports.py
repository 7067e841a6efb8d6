from workbench.convert.rule import Results, Unit, fault, rule

_IMPORTS = ("cudaMemPoolImportPointer", "cuMemPoolImportPointer")
_LOOPS = ("ForStmt", "WhileStmt", "DoStmt", "CXXForRangeStmt")


@rule("pool-imports", "report", reads=("cuda",), triggers=_IMPORTS)
def pool_imports(unit: Unit) -> Results:
    """Finds code that learns which pool a shared pointer is from by trying to import it.

    ## Why
    CUDA refuses to import another process's pointer through a pool that it is not from. ROCm does
    not look at the pool, so the first try succeeds, and the port works on the wrong buffer. The
    rule warns of a loop that an import can end early.

    ## Example
    ```cpp
    for (auto& data : all)
      if (cudaMemPoolImportPointer(&pointer, pool, &data) == cudaSuccess) break;
    ```
    gets a warning.
    """
    for call in unit.passes.calls(*_IMPORTS):
        loop = next((one for one in call.ancestors() if one.kind in _LOOPS), None)
        if loop and call.span and any(one.kind == "BreakStmt" for one in loop.walk()):
            problem = "ROCm imports a pointer through any pool, so the first try here succeeds"
            yield fault(
                call.span, f"{problem}; send each pointer with its pool's number", "warning"
            )
