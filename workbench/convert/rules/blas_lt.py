import re

from workbench.analysis.nodes import CASTS
from workbench.convert import facts
from workbench.convert.rule import Change, Results, When, replacement, report, rule, supply, wrap
from workbench.convert.unit import Unit

_SMALL_PARTS = "cuda_compat/blas_lt.h"
_COMPUTE_TYPES = "cuda_compat/blas_compute_type.h"
_DESCRIPTORS = "cuda_compat/blas_lt_descriptors.h"

_HINT = re.compile(
    r"CUBLASLT_MATMUL_(DESC_(?:SCALE_TYPE|FAST_ACCUM|SM_COUNT_TARGET)"
    r"|PREF_(?:MIN_ALIGNMENT_._BYTES|MAX_WAVES_COUNT|IMPL_MASK|REDUCTION_SCHEME_MASK))"
)
_STEPS = ("cublasLtMatrixLayoutCreate", "cublasLtMatmulDescCreate", "cublasLtMatmul")
_NOTED = facts.expand("cublasLtMat{rixLayout,mulDesc,mulPreference}{Init,{S,G}etAttribute,Destroy}")
_NOTED += (*_STEPS, "cublasLtMatmulAlgoGetHeuristic")
_NEEDS_NOTES = re.compile(
    r"CUBLASLT_(?:ORDER_ROW|MATRIX_LAYOUT_ORDER|MATMUL_DESC_POINTER_MODE)|CUBLAS_COMPUTE_16F\w*"
    r"|cublasLtMat(?:rixLayout|mulDesc|mulPreference)(?:Init|GetAttribute)"
)
_PLAIN = facts.expand("CUBLAS_COMPUTE_{32F,64F,32I}")
_WITH_KERNELS = ("gfx908", "gfx90a", "gfx94", "gfx95", "gfx11", "gfx12")


@rule("blas-lt", "safe", triggers={*_NOTED, "cublasLtHandle_t"})
def blas_lt(unit: Unit) -> Results:
    """Adapts the uses of cuBLASLt that hipBLASLt refuses, or gives another meaning.

    ## Why
    Most calls only need hipBLASLt's names. These need more:

    | cuBLASLt has | hipBLASLt | The port |
    |---|---|---|
    | Attributes for the scale type, and tuning hints | Lacks them | Leaves them out |
    | Fast and pedantic compute types | Refuses most | Computes in full precision |
    | cuBLAS's handle as its own | Needs its own | Makes one |
    | Row-major matrices | Ignores the order | Multiplies the transposes |
    | `alpha` and `beta` as halves, or on the device | Misreads them | Converts or fetches them |
    | Descriptors in your own memory, and attributes read back | Lacks them | Keeps notes |

    For the last three, and where one file makes the descriptors that another multiplies with, the
    calls go through a support header. The bit mask of `RELU_AUX` has no counterpart, and is an
    error.

    ## Example
    ```diff
    -auto done = cublasLtMatmulDescSetAttribute(op, CUBLASLT_MATMUL_DESC_SCALE_TYPE, &type, 4);
    +auto done = cuda_compat::lt::ignore_attribute(op, "DESC_SCALE_TYPE", &type, 4);
    ```
    """
    yield from _leave_out_hints(unit)
    yield from _own_handles(unit)
    if all(map(unit.has, _STEPS)) and not any(map(_NEEDS_NOTES.fullmatch, unit.names)):
        yield from _plain_compute_types(unit)
    else:
        reason = "hipBLASLt's descriptors hold less than cuBLASLt's."
        for token in unit.uses(*_NOTED):
            yield supply(token, token.text.replace("cublasLt", "lt::"), reason, _DESCRIPTORS)
    for token in unit.uses("cublasLtMatmul")[:1]:
        message = "hipBLASLt has no kernels for {targets}; use cublasGemmEx there"
        lacking = When(target=lambda target: not target.name.startswith(_WITH_KERNELS))
        yield report(token, "warning", message, when=lacking)


def _leave_out_hints(unit: Unit) -> Results:
    for call in unit.calls(*(name for name in _NOTED if name.endswith("SetAttribute"))):
        if len(call.arguments) == 4 and (hint := _HINT.fullmatch(call.arguments[1].text)):
            name = replacement(call.name, "cuda_compat::lt::ignore_attribute")
            changes = name, replacement(call.arguments[1], f'"{hint[1]}"')
            reason = f"hipBLASLt has no {hint[0]}, and gives the same results without."
            yield Change(changes, reason, needs=(_SMALL_PARTS,), priority=1)


def _own_handles(unit: Unit) -> Results:
    for cast in unit.passes.of(*CASTS):
        if cast.type.is_named("cublasLtHandle_t") and cast.children:
            handle = cast.children[-1].bare
            if handle.type.is_named("cublasHandle_t") and (where := handle.spelled):
                reason = "hipBLAS's handle is no handle of hipBLASLt's."
                yield wrap(where, "cuda_compat::lt::handle_beside", reason, _SMALL_PARTS)


def _plain_compute_types(unit: Unit) -> Results:
    for call in unit.calls("cublasLtMatmulDescCreate"):
        if len(call.arguments) == 3 and (given := call.arguments[1]).text not in _PLAIN:
            reason = "hipBLASLt refuses most fast and pedantic compute types."
            yield wrap(given, "cuda_compat::compute_type", reason, _COMPUTE_TYPES)
