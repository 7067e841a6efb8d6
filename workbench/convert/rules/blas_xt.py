from workbench.convert.rule import Unit, rule


@rule("blas-xt", "safe")
def blas_xt(unit: Unit) -> None:
    """Moves cuBLASXt to hipBLAS.

    ## Why
    cuBLASXt takes matrices from any memory, and spreads its work over several GPUs. ROCm has
    nothing like it. A support header copies the matrices to the first of the chosen GPUs, calls
    hipBLAS, and copies the result back. It has `gemm`, `syrk`, `symm` and `trsm`. Only `gemm` works
    tile by tile, so the matrices of the others must fit on that GPU. Other routines get an error,
    and so does cuBLASXt in a C file or under the rule `rocblas`.

    ## Example
    ```diff
    -auto status = cublasXtCreate(&handle);
    +auto status = cuda_compat::xt::Create(&handle);
    ```
    """
