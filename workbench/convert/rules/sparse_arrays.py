from workbench.convert import facts
from workbench.convert.rule import Results, Unit, rule, supply
from workbench.source.syntax import NULLS

_CALLS = facts.table("sparse_arrays")


@rule("sparse-arrays", "safe", triggers=_CALLS)
def sparse_arrays(unit: Unit) -> Results:
    """Gives a sparse descriptor a placeholder for each array that is set later.

    ## Why
    cuSPARSE accepts null arrays in a new descriptor. rocSPARSE refuses them, unless there are no
    entries. Where the call spells out a null pointer, the port passes an address that must be
    replaced before use, as the null pointer had to be.

    ## Example
    ```diff
    -auto status = cusparseCreateDnVec(&x, size, nullptr, CUDA_R_32F);
    +auto status = hipsparseCreateDnVec(&x, size, cuda_compat::set_later(), HIP_R_32F);
    ```
    """
    for call in unit.calls(*_CALLS):
        places, arguments = _CALLS[call.name.text], call.arguments
        if len(arguments) > places[-1] and arguments[places[0] - 1].text != "0":
            for array in (arguments[at] for at in places if arguments[at].text in NULLS):
                reason = "rocSPARSE refuses a null array."
                yield supply(array, "set_later()", reason, "cuda_compat/sparse_arrays.h")
