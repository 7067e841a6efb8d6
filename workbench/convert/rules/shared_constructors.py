from workbench.convert.language.faults import mends
from workbench.convert.rule import BOTH, Results, Unit, report, rule


@rule("shared-constructors", "safe", reads=BOTH, triggers={"__shared__"})
def shared_constructors(unit: Unit) -> Results:
    """Declares `__shared__` objects that have constructors inside a union.

    ## Why
    nvcc warns about such an object, and never runs its constructor. Clang rejects it. A union
    gives the same unconstructed memory, and a reference keeps the name, the type and the size.

    ## Example
    ```cpp
    __shared__ Range slots[16];
    ```
    becomes, on one line,
    ```cpp
    __shared__ union slots_storage {
      Range slots[16];
      __device__ slots_storage() {}
      __device__ ~slots_storage() {}
    } slots_shared;
    auto& slots = slots_shared.slots;
    ```
    """
    yield from mends(unit, lambda kind: kind == "shared_constructor")
    for error in unit.passes.errors:
        if error.place and error.message.startswith("initialization is not supported for __sh"):
            message = f"this does not compile for any target: {error.message}"
            yield report(error.place, "error", message)
