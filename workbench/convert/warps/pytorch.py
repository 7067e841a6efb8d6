"""PyTorch's own helpers for warps have the target's width. A port's must have 32 lanes."""

import re
from collections.abc import Callable

from workbench.convert.rule import Results, Unit, replace, report
from workbench.convert.warps.checks import ON_WIDE_WAVES
from workbench.source.tokens import Token, span
from workbench.toolchain.pytorch.headers import is_pytorch_header

_SIZES = ("C10_WARP_SIZE", "C10_WARP_SIZE_LOWER_BOUND", "C10_WARP_SIZE_UPPER_BOUND")
_FUNCTIONS = (
    *("WARP_SHFL", "WARP_SHFL_UP", "WARP_SHFL_DOWN", "WARP_SHFL_XOR"),
    *("WARP_BALLOT", "WARP_SYNC", "ACTIVE_MASK"),
)
_REDUCTIONS = tuple(f"{a}Reduce{b}" for a in ("Warp", "Block") for b in ("", "Sum", "Max"))
_NAMESPACES = ("at", "native", "cuda", "cuda_utils")
_OWN_WAVES = re.compile(
    r"ATen/.*/(?:Reduce|Normalization|PersistentSoftmax|Sort\w*|ScanUtils)\.cuh"
)
_REASON = "PyTorch's helper sees a whole wavefront on ROCm. The port's warps have 32 lanes."

NAMES = frozenset((*_SIZES, *_FUNCTIONS, *_REDUCTIONS, "warp_size"))


def pytorch_warps(unit: Unit, is_for_amd: Callable[[Token], bool]) -> Results:
    includes = [one for one in unit.directives if is_pytorch_header(one.header or "")]
    if not includes and not unit.has(*_SIZES):
        return
    has_reductions = any("block_reduce" in (one.header or "") for one in includes)
    for token in unit.named(*NAMES):
        first = _start_of_name(token)
        is_code = not token.directive or token.in_macro_body
        if not is_code or token.is_member or token.text in unit.macros or is_for_amd(token):
            continue
        if token.text in _SIZES:
            size = "cuda_compat::warp_size"
            yield replace(token, size, reason=_REASON, needs=["cuda_compat/warp_size.h"])
        elif token.text == "warp_size":
            if first is not token and (token.next.text, token.next.next.text) == ("(", ")"):
                call = span(first, token.next.next)
                parts = "cuda_compat::logical_warp_size(", call, ")"
                yield replace(call, *parts, reason=_REASON, needs=["cuda_compat/warp_size.h"])
        elif _is_pytorchs(unit, token, first) and (token.text in _FUNCTIONS or has_reductions):
            ours, needs = f"cuda_compat::pytorch::{token.text}", ["cuda_compat/pytorch_warps.h"]
            yield replace(span(first, token), ours, reason=_REASON, needs=needs)
    message = (
        "PyTorch's code in this header sees 64 lanes on {targets}, and the port's own sees 32; "
        "check the sizes that you give it, or disable logical-warps"
    )
    for include in (one for one in includes if _OWN_WAVES.fullmatch(one.header or "")):
        yield report(include.tokens[0], "warning", message, when=ON_WIDE_WAVES)


def _start_of_name(token: Token) -> Token:
    """With PyTorch's namespaces before it."""
    while token.previous.text == "::" and token.previous.previous.text in _NAMESPACES:
        token = token.previous.previous
    return token


def _is_pytorchs(unit: Unit, token: Token, first: Token) -> bool:
    """CUB has a `BlockReduce` too, and many extensions have a `WARP_SHFL` of their own."""
    if first is not token:
        return True
    is_cubs = token.text in ("WarpReduce", "BlockReduce") and token.next.text != "("
    return token.previous.text != "::" and not is_cubs and not unit.declares(token.text)
