"""Warp functions and the warp size keep their 32 lanes on every target."""

from collections.abc import Iterator

from workbench.convert.declarations import may_declare
from workbench.convert.rule import Result, replace, report, rule
from workbench.convert.unit import Unit
from workbench.convert.warps import names
from workbench.convert.warps.variables import is_changed, operand_start
from workbench.source.syntax import call_at
from workbench.source.tokens import Token, span

_WARP_SIZE_HEADER = "cuda_compat/warp_size.h"
HEADERS = {
    **dict.fromkeys(names.WARP_FUNCTIONS, "cuda_compat/warp.h"),
    **dict.fromkeys(names.MATCHES, "cuda_compat/warp_match.h"),
    **dict.fromkeys(names.REDUCTIONS, "cuda_compat/warp_reduce.h"),
    **dict.fromkeys(names.MASKLESS, "cuda_compat/warp_legacy.h"),
}
_ATTRIBUTE_QUERIES = ("cudaDeviceGetAttribute", "cuDeviceGetAttribute")


@rule("logical-warps", "safe", triggers={*HEADERS, "warpSize", *names.SIZE_ATTRIBUTES})
def logical_warps(unit: Unit) -> Iterator[Result]:
    """Keeps 32-lane warps on GPUs whose wavefronts have 64 lanes.

    Shuffles, votes, ballots, matches, reductions, `__activemask` and `__syncwarp` become functions
    of a small support header that treat a wavefront as two warps. `warpSize` and the warp size
    that the device reports become 32.

    ## Why
    CUDA code assumes 32 lanes in masks, in `>> 5`, in buffer sizes and in host code. On gfx9
    (MI50 to MI350) a wavefront has 64, so renamed code fails to compile or quietly sums half of
    its values. This rule keeps every such constant true, and costs nothing on 32-lane targets.

    With the rule off the calls stay as they are, and `wave-size` says what goes wrong. The two
    warps of a wavefront move in lockstep: `lockstep` reports code that cannot bear that.

    ## Example
    ```cpp
    value += __shfl_down_sync(0xffffffff, value, offset);
    if (threadIdx.x % warpSize == 0) atomicAdd(out, value);
    ```
    becomes
    ```cpp
    value += cuda_compat::shfl_down_sync(0xffffffff, value, offset);
    if (threadIdx.x % cuda_compat::warp_size == 0) atomicAdd(out, value);
    ```
    """
    uses = names.builtin_uses(unit, names.WARP_FUNCTIONS | {"warpSize"})
    converted = [token for token in uses if not names.is_for_amd(token)]
    native = [token for token in uses if names.is_for_amd(token) and names.spans_wave(token)]
    for token in converted:
        yield from _on_device(token)
    if native and converted:
        yield report(
            native[0],
            "warning",
            "this branch was written for AMD and stays as it is, so it sees 64 lanes on {targets} "
            "while the code around it sees 32; check that the two agree, or disable logical-warps",
            when=names.ON_WIDE_WAVES,
        )
    yield from _own_overloads(unit)
    yield from _reported_sizes(unit)
    if unit.has(*names.SIZE_ATTRIBUTES):
        yield from _attribute_queries(unit)


def _on_device(token: Token) -> Iterator[Result]:
    if token.text == "warpSize":
        reason = "HIP's warpSize is 64 on some targets, and is no constant."
        yield replace(token, "cuda_compat::warp_size", reason=reason, needs=[_WARP_SIZE_HEADER])
    elif (token.text, token.next.text, token.next.next.text) != ("__syncwarp", "(", ")"):
        yield replace(
            token,
            f"cuda_compat::{token.text.removeprefix('__')}",
            reason=f"HIP's {token.text} spans a whole wavefront. This one sees a warp of 32 lanes.",
            needs=[HEADERS[token.text]],
        )


def _own_overloads(unit: Unit) -> Iterator[Result]:
    """A program may overload the shuffles for its own types. HIP's templates would outbid those."""
    for token in unit.named(*(names.SHUFFLES - unit.macros.keys())):
        call = call_at(token) if unit.is_users(token) and token.previous.text != "::" else None
        if not call or not call.arguments or names.is_member(token) or may_declare(token):
            continue
        mask = call.arguments[0]
        if token.in_macro_body:  # The type may differ from use to use, and ours takes any.
            yield from _on_device(token)
        else:
            reason = "With a mask of another type, HIP's template would win over your overload."
            yield replace(mask, "static_cast<unsigned>(", mask, ")", reason=reason)


def _reported_sizes(unit: Unit) -> Iterator[Result]:
    """Wraps each read of `properties.warpSize`."""
    for member in unit.named("warpSize"):
        first = operand_start(member)
        is_written = is_changed(member) or (first.previous.text == "&" and is_changed(first))
        if not names.is_member(member) or first is member or is_written or names.is_for_amd(member):
            continue
        if member.next.text == "(" or (unit.declares("warpSize") and unit.is_users(member)):
            continue
        read = span(first, member)
        if member.file.path.suffix == ".c":
            message = "this is 64 on {targets}, but the converted kernels have warps of 32; use 32"
            yield report(member, "warning", message, when=names.ON_WIDE_WAVES)
            continue
        yield replace(
            read,
            *("cuda_compat::logical_warp_size(", read, ")"),
            reason="The device may report 64 lanes, but the kernels see warps of 32.",
            needs=[_WARP_SIZE_HEADER],
        )


def _attribute_queries(unit: Unit) -> Iterator[Result]:
    """Replaces each query that is not plainly for some other attribute."""
    for token in unit.uses(*_ATTRIBUTE_QUERIES):
        call = call_at(token)
        asked = call.arguments[1].text if call and len(call.arguments) == 3 else ""
        is_named = asked.startswith(("cudaDevAttr", "CU_DEVICE_ATTRIBUTE_"))
        if (asked in names.SIZE_ATTRIBUTES or not is_named) and token.file.path.suffix != ".c":
            yield replace(
                token,
                "cuda_compat::device_get_attribute",
                reason="The device may report 64 lanes, but the kernels see warps of 32.",
                needs=[_WARP_SIZE_HEADER],
            )
