from collections.abc import Iterator

from workbench.convert.language.sizes import Bytes, static_shared
from workbench.convert.rule import Result, When, report, rule
from workbench.convert.unit import Unit
from workbench.findings import Severity
from workbench.source.syntax import call_at, enclosing, functions, launches
from workbench.source.tokens import Span, Token, Where
from workbench.targets import KIB, TARGETS

_OPT_IN = (
    "cudaFuncAttributeMaxDynamicSharedMemorySize",
    "hipFuncAttributeMaxDynamicSharedMemorySize",
    "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
    "HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
)
_ASKS_THE_DEVICE = ("sharedmemper", "maxsharedmemoryper", "max_shared_memory_per")
_AMD = [target for target in TARGETS.values() if target.vendor == "amd"]
_LEAST = min(target.shared_bytes for target in _AMD)


@rule("shared-memory-limit", "report", triggers={"__shared__", *_OPT_IN})
def shared_memory_limit(unit: Unit) -> Iterator[Result]:
    """Finds kernels that need more shared memory than a target has.

    ## Why
    A block on NVIDIA's recent GPUs can opt in to as much as 227 KiB. AMD's have 64 KiB, except
    gfx950 with 160 KiB. Above that, static arrays do not compile, and a launch fails. The finding
    is an error where the size is a constant. It is a warning where the size is not known, or where
    the program asks the device for its limit.

    ## Example
    ```cpp
    exchange<<<1, 32, 80 * 1024>>>(out);
    ```
    gets an error for every target but gfx950.
    """
    # Without the opt-in, CUDA itself allows only 48 KiB.
    if unit.language == "cuda" and not unit.has(*_OPT_IN):
        return
    asks = any(part in name.lower() for name in unit.names for part in _ASKS_THE_DEVICE)
    severity: Severity = "warning" if asks else "error"
    static: dict[str, int] = {}
    for kernel in (f for file in unit.all_files for f in functions(file) if f.is_kernel):
        total = 0
        for name, size in static_shared(unit, kernel):
            total += size
            if total > _LEAST:
                yield _too_much(name, "error", total, "the kernel does not compile")
        static[kernel.name.text] = min(total, static.get(kernel.name.text, total))
    for kernel_name, request in _launch_sizes(unit):
        if dynamic := Bytes(unit).constant(request):
            total = dynamic + static.get(kernel_name, 0)
            yield _too_much(request, severity, total, "the launch fails")
    for request in filter(None, map(_opt_in_size, unit.named(*_OPT_IN))):
        if unit.is_likely_inactive(request.tokens[0]):
            continue
        if (wanted := Bytes(unit).constant(request)) is not None:
            yield _too_much(request, severity, wanted, "this call and the launch fail")
        elif not asks:
            message = (
                f"a block has {_LEAST // KIB} KiB of shared memory on {{targets}}, and a launch "
                "fails if this asks for more; bound the size by the device's sharedMemPerBlock"
            )
            when = When(target=lambda target: target.shared_bytes == _LEAST)
            yield report(request, "warning", message, when=when)


def _too_much(where: Where, severity: Severity, size: int, outcome: str) -> Result:
    """Counts only for the targets that have less than `size`."""
    roomy = [target.name for target in _AMD if target.shared_bytes >= size]
    limit = max((t.shared_bytes for t in _AMD if t.shared_bytes < size), default=_LEAST)
    limits = f"{_LEAST // KIB} KiB" if limit == _LEAST else f"at most {limit // KIB} KiB"
    message = (
        f"this needs {size / KIB:.4g} KiB of shared memory a block, but the limit is {limits} on "
        f"{{targets}}, so {outcome}; use smaller tiles or keep part of the data in global memory"
    )
    message += f", or build for {', '.join(roomy)}" if roomy else ""
    return report(where, severity, message, when=When(target=lambda t: t.shared_bytes < size))


def _launch_sizes(unit: Unit) -> Iterator[tuple[str, Span]]:
    """Each launch's kernel, and its argument for dynamic shared memory."""
    found = [(one.kernel, one.configuration[2:3]) for f in unit.files for one in launches(f)]
    for call in filter(None, map(call_at, unit.named("hipLaunchKernelGGL"))):
        names = [t for part in call.arguments[:1] for t in part.tokens if t.kind == "name"]
        found += [(t, call.arguments[3:4]) for t in names if t.text != "HIP_KERNEL_NAME"][:1]
    for kernel, sizes in found:
        if sizes and not unit.is_likely_inactive(kernel):
            yield kernel.text, sizes[0]


def _opt_in_size(attribute: Token) -> Span | None:
    opening = enclosing(attribute)
    call = call_at(opening.previous) if opening and opening.text == "(" else None
    is_set = call and "SetAttribute" in call.name.text and len(call.arguments) >= 3
    return call.arguments[2] if call and is_set and call.arguments[2].tokens else None
