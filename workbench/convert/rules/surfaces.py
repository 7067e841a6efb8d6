from workbench.convert.rule import Results, Unit, after, before, fault, replace, rule, supply
from workbench.convert.rules._images import IN_HARDWARE, SURFACE_ACCESSES
from workbench.findings import Severity
from workbench.source.tokens import span


@rule("surfaces", "safe", triggers=SURFACE_ACCESSES)
def surfaces(unit: Unit) -> Results:
    """Adapts surface reads and writes, which take no boundary mode in HIP.

    ## Why
    This rule acts only where [`software-textures`](software-textures.md) is turned off.

    HIP's surface functions have no argument for what happens out of range. Dropping
    `cudaBoundaryModeTrap` changes nothing for a program that stays in range. Any other mode gets a
    finding. The reads that return their value come from a support header.

    ## Example
    ```diff
    -surf2Dwrite(value, image, 4 * x, y, cudaBoundaryModeTrap);
    +surf2Dwrite(value, image, 4 * x, y);
    ```
    """
    for call in unit.calls(*SURFACE_ACCESSES):
        name, arguments = call.name.text, call.arguments
        takes_pointer = not arguments or arguments[0].text.startswith("&")
        returns_value = name.endswith("read") and call.template_arguments and not takes_pointer
        if returns_value:
            reason = f"HIP's {name} only writes through a pointer."
            yield supply(before(call.name), "", reason, "cuda_compat/surfaces.h", IN_HARDWARE)
        if len(arguments) == SURFACE_ACCESSES[name] + (2 if returns_value else 3):
            mode, reason = arguments[-1], f"HIP's {name} takes no boundary mode."
            yield replace(span(after(arguments[-2]), mode), reason=reason, when=IN_HARDWARE)
            if mode.text != "cudaBoundaryModeTrap":
                way = "test or clamp the coordinates before the access"
                severity: Severity = "error" if mode.text == "cudaBoundaryModeClamp" else "warning"
                yield fault(mode, f"HIP has no {mode.text} here; {way}", severity, when=IN_HARDWARE)
