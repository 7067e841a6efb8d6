from collections.abc import Iterator

from workbench.convert.rule import Result, replace, rule
from workbench.convert.rules._usage import free_uses
from workbench.convert.syntax import function_at
from workbench.convert.unit import Unit

_HEADER = "cuda_compat/index_vectors.h"
_WRAPPERS = {"threadIdx": "index3", "blockIdx": "index3", "blockDim": "size3", "gridDim": "size3"}


@rule("index-vectors", "safe")
def index_vectors(unit: Unit) -> Iterator[Result]:
    """Lets `threadIdx` and its kin be used whole, as a `uint3`.

    ## Why
    In CUDA, `threadIdx` and `blockIdx` are `uint3`s, and `blockDim` and `gridDim` convert to one.
    In HIP all four convert only to `dim3`. A program that never names `uint3` stays as it is.

    ## Example
    ```cpp
    __device__ uint3 place() { return threadIdx; }
    ```
    becomes
    ```cpp
    __device__ uint3 place() { return cuda_compat::index3{threadIdx}; }
    ```
    """
    if not any(file.named("uint3") for file in unit.all_files):
        return
    for token in free_uses(unit, *_WRAPPERS):
        function = None if token.directive else function_at(token)
        is_whole = token.next.text in (",", ")", ";", "}", ":") and token.previous.text != "&"
        if is_whole and function and function.on_device:
            whole = f"cuda_compat::{_WRAPPERS[token.text]}{{{token.text}}}"
            yield replace(token, whole, reason=f"HIP's {token.text} is no uint3.", needs=[_HEADER])
