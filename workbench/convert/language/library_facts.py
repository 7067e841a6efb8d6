"""Where ROCm's libraries differ from CUDA's behind the same names."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Enumeration:
    """One whose values are not CUDA's, shown by one member."""

    member: str
    value: int
    cuda_value: int


ENUMERATIONS = {
    "hipblasOperation_t": Enumeration("HIPBLAS_OP_N", 111, 0),
    "hipblasFillMode_t": Enumeration("HIPBLAS_FILL_MODE_UPPER", 121, 1),
    "hipblasDiagType_t": Enumeration("HIPBLAS_DIAG_NON_UNIT", 131, 0),
    "hipblasSideMode_t": Enumeration("HIPBLAS_SIDE_LEFT", 141, 0),
    "hipblasGemmAlgo_t": Enumeration("HIPBLAS_GEMM_DEFAULT", 160, -1),
    "hipblasComputeType_t": Enumeration("HIPBLAS_COMPUTE_16F", 0, 64),
    "rocblas_operation": Enumeration("rocblas_operation_none", 111, 0),
    "rocblas_fill": Enumeration("rocblas_fill_upper", 121, 1),
    "rocblas_diagonal": Enumeration("rocblas_diagonal_non_unit", 131, 0),
    "rocblas_side": Enumeration("rocblas_side_left", 141, 0),
    "hipsolverEigMode_t": Enumeration("HIPSOLVER_EIG_MODE_NOVECTOR", 201, 0),
    "hipsolverEigType_t": Enumeration("HIPSOLVER_EIG_TYPE_1", 211, 1),
    "hiprandRngType_t": Enumeration("HIPRAND_RNG_PSEUDO_DEFAULT", 400, 100),
    "hipDeviceAttribute_t": Enumeration("hipDeviceAttributeMaxThreadsPerBlock", 56, 1),
}

REMOVED = {
    "hipblasDatatype_t": "hipDataType, and hipblasComputeType_t for the type to compute in",
    "hipblasComplex": "hipComplex",
    "hipblasDoubleComplex": "hipDoubleComplex",
}
"""Types that older tools write and ROCm 7 no longer has, with what to use."""

HANDLES = {
    "hipblasLt": ("hipblasLtHandle_t",),
    "hipblas": ("hipblasHandle_t",),
    "rocblas_": ("rocblas_handle",),
    "hipsparse": ("hipsparseHandle_t",),
    "hipsolver": ("hipsolverHandle_t", "hipsolverDnHandle_t", "hipsolverSpHandle_t"),
    "hipfft": ("hipfftHandle",),
    "hiprand": ("hiprandGenerator_t",),
}
"""By the prefix of a library's functions: the types of their first argument."""
