from workbench.convert.rule import Results, Unit, before, fault, rule, supply
from workbench.convert.rules._images import IN_HARDWARE
from workbench.source.syntax import NULLS, Call

_ZERO = (*NULLS, "}", "0.0", "0.f", "0.0f")


@rule("refused-calls", "safe")
def refused_calls(unit: Unit) -> Results:
    """Adapts calls of the runtime that compile, but that ROCm refuses or answers differently.

    ## Why
    | CUDA accepts | ROCm | The port |
    |---|---|---|
    | `cudaLimitPrintfFifoSize` | Error 215 | Keeps the size, which ROCm does not need |
    | `cudaMemcpyDefault` for a symbol | Error 21 | Names the direction |
    | The flags of the null stream | Error 1 | Gives the default flags |
    | Launch attributes that are hints | Error 9 | Leaves them out |
    | `cudaMemcpyPeer` after other work | Does not wait for it | Waits for both devices |
    | `cudaFreeArray` of null | Error 1 | Frees nothing |
    | `maxAnisotropy`, `mipmapLevelBias` | Error 801 | Clears them where there is no mipmap |
    | `tex1Dfetch` out of range | May clamp | Tests the index, and gives zero |
    | `borderColor` | Uses zero | Gets a warning |

    The last four apply only where [`software-textures`](software-textures.md) is turned off.

    ## Example
    ```diff
    -auto status = cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 1 << 24);
    +auto status = cuda_compat::set_limit(hipLimitPrintfFifoSize, 1 << 24);
    ```
    """
    for call in (call for call in unit.calls("cudaFreeArray") if _may_be_null(unit, call)):
        reason = "ROCm refuses to free a null array."
        yield supply(call.name, "free_array", reason, "cuda_compat/refused_calls.h", IN_HARDWARE)
    for call in (call for call in unit.calls("tex1Dfetch") if call.name.previous.text != "::"):
        if call.template_arguments or len(call.arguments) == 3:
            reason = "CUDA's fetch gives zero outside the texture, and ROCm's may not."
            yield supply(before(call.name), "", reason, "cuda_compat/texture_fetch.h", IN_HARDWARE)
    for token in unit.members("borderColor"):
        end = token.next.partner if token.next.text == "[" else None
        if not (end and end.next.text == "=" and end.next.next.text in _ZERO):
            message = "ROCm ignores borderColor and gives zero; test the coordinates in the kernel"
            yield fault(token, message, "warning", when=IN_HARDWARE)


def _may_be_null(unit: Unit, call: Call) -> bool:
    """Whether something of the argument's name is ever set to null."""
    uses = unit.named(*(token.text for part in call.arguments for token in part.tokens))
    values = {use.next.next.text for use in uses if use.next.text in ("=", "(", "{")}
    return not values.union(part.text for part in call.arguments).isdisjoint(_ZERO)
