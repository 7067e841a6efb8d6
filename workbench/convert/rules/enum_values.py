from workbench.convert import facts
from workbench.convert.language.numbers import made_from_numbers, used_as_numbers
from workbench.convert.rule import Results, Unit, rule, wrap


@rule("enum-values", "safe")
def enum_values(unit: Unit) -> Results:
    """Keeps CUDA's numbers where a library's enum is made from an integer, or used as one.

    ## Why
    `CUBLAS_OP_N` is 0 and `HIPBLAS_OP_N` is 111. After a rename, a cast from 0 or 1 still compiles,
    and the call fails or does something else. The same holds for the fill, diagonal and side modes,
    and for cuSOLVER's eigenvalue options. The number is translated in a cast to such an enum, and
    where a value is cast to an integer, used as an index or a condition, or compared with a number.

    ## Example
    ```diff
    -auto operation = static_cast<cublasOperation_t>(flip);
    +auto operation = static_cast<hipblasOperation_t>(cuda_compat::blas_operation::to_rocm(flip));
    ```
    """
    for enum, numbering in facts.table("numberings").items():
        values = [(*pair, "to_rocm") for pair in made_from_numbers(unit.cuda, enum)]
        values += [(value, value, "to_cuda") for value in used_as_numbers(unit.cuda, enum)]
        for typed, value, way in values:
            # A template or a macro may do the same with other types.
            copies = unit.cuda.spelling(typed.kind, typed)
            if value.spelled and all(one.type.is_named(enum) for one in copies):
                function = f"cuda_compat::{numbering}::{way}"
                reason = f"ROCm numbers the values of {enum} differently."
                yield wrap(value.spelled, function, reason, "cuda_compat/enum_values.h")
