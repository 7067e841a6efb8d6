from workbench.convert.rule import Results, Unit, replace, rule
from workbench.source.tokens import span


@rule("std-printf", "safe", reads=("cuda",), triggers={"printf"})
def std_printf(unit: Unit) -> Results:
    """Makes `std::printf` in device code plain `::printf`.

    ## Why
    HIP declares the device's `printf` only in the global namespace, so the one in `std` is the
    host's, and a kernel cannot call it.

    ## Example
    ```diff
    -__global__ void greet() { std::printf("hello"); }
    +__global__ void greet() { ::printf("hello"); }
    ```
    """
    for name in (one for one in unit.named("printf") if one.qualifier == "std"):
        callers = (node.function for node in unit.passes.at(name))
        on_device = any(one and one.flags & {"device", "global"} for one in callers)
        if on_device or unit.is_device_only(name):
            first = name.previous.previous
            first = first.previous if first.previous.text == "::" else first
            yield replace(span(first, name), "::printf", reason="HIP's std::printf is the host's.")
