from workbench.convert import facts
from workbench.convert.rule import Results, Unit, When, fault, rule, supply
from workbench.source.syntax import Call

_PRODUCTS = facts.table("integer_products")


@rule("blas-modes", "safe", triggers={*_PRODUCTS, "cublasSetMathMode"})
def blas_modes(unit: Unit) -> Results:
    """Replaces the compute types and math modes that hipBLAS has names for, but refuses.

    ## Why
    hipBLAS returns `HIPBLAS_STATUS_NOT_SUPPORTED` for the fast and the pedantic compute types, and
    for every math mode of cuBLAS but the default. The fast ones, such as TF32, only allow less
    precision, so the port computes in full precision. A data type in the place of a compute type,
    which cuBLAS allows, is converted too.

    hipBLAS also has no product of 8-bit integers into floats. The port multiplies into 32-bit
    integers, and scales them with a kernel of its own.

    ## Example
    ```diff
    -auto status = cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);
    +auto status = hipblasSetMathMode(handle, cuda_compat::math_mode(HIPBLAS_TF32_TENSOR_OP_MATH));
    ```
    """
    for call in unit.calls(*_PRODUCTS):
        first, last, name = _PRODUCTS[call.name.text]
        if _may_be(unit, call, first, "CUDA_R_8I") and _may_be(unit, call, last, "CUDA_R_32F"):
            problem = "ROCm has no product of 8-bit integers into floats"
            if has_kernels := unit.main.suffix in (".cu", ".cuh"):
                header = "cuda_compat/blas_int8.h"
                yield supply(call.name, name, f"{problem}.", header, When(off=("rocblas",)))
            message = f"{problem}; multiply into CUDA_R_32I, and scale the result"
            yield fault(call.name, message, "warning", when=When(on=("rocblas",) * has_kernels))


def _may_be(unit: Unit, call: Call, position: int, name: str) -> bool:
    if len(call.arguments) <= position:
        return False
    text = call.arguments[position].text
    return text == name if text.startswith("CUDA_") and text.isidentifier() else unit.has(name)
