"""CUDA's warp functions, and the places where a program uses them."""

import re

from workbench.convert.rule import When
from workbench.convert.unit import Unit
from workbench.source.syntax import call_at
from workbench.source.tokens import Directive, Token
from workbench.targets import Target

WARP_SIZE = 32
WIDE_WAVE = 64
WAVE_SIZES = (WARP_SIZE, WIDE_WAVE)
FULL_MASK = 0xFFFFFFFF

SHUFFLES = frozenset({"__shfl_sync", "__shfl_up_sync", "__shfl_down_sync", "__shfl_xor_sync"})
VOTES = frozenset({"__ballot_sync", "__any_sync", "__all_sync", "__uni_sync"})
MATCHES = frozenset({"__match_any_sync", "__match_all_sync"})
REDUCTIONS = frozenset(f"__reduce_{op}_sync" for op in ("add", "min", "max", "and", "or", "xor"))
MASKED = SHUFFLES | VOTES | MATCHES | REDUCTIONS | {"__syncwarp"}
"""Those whose first argument is a mask."""
MASKLESS_SHUFFLES = frozenset({"__shfl", "__shfl_up", "__shfl_down", "__shfl_xor"})
MASKLESS = MASKLESS_SHUFFLES | {"__ballot", "__any", "__all"}
WARP_FUNCTIONS = MASKED | MASKLESS | {"__activemask"}

BARRIERS = frozenset(
    {"__syncthreads", "__syncthreads_and", "__syncthreads_or", "__syncthreads_count"}
)
THREAD_NUMBERS = frozenset(
    {
        "threadIdx",
        "hipThreadIdx_x",
        "__lane_id",
        "lane_id",
        "warp_id",
        "thread_rank",
        "meta_group_rank",
    }
)
BLOCK_NUMBERS = frozenset({"blockIdx", "hipBlockIdx_x", "group_index", "block_rank", "this_grid"})

SIZE_ATTRIBUTES = frozenset({"cudaDevAttrWarpSize", "CU_DEVICE_ATTRIBUTE_WARP_SIZE"})

_AMD_MACRO = re.compile(r"__HIP|HIP_PLATFORM|ROCM|USE_HIP$|__AMD|__gfx|__GFX")


def is_wide(target: Target) -> bool:
    return target.wave_size == WIDE_WAVE


ON_WIDE_WAVES = When(target=is_wide)


def on_waves(narrowest: int) -> When:
    """For a fault that shows on wavefronts of at least this size."""
    return When(target=lambda target: target.wave_size >= narrowest)


def is_member(token: Token) -> bool:
    return token.previous.text in (".", "->")


def is_logical(token: Token) -> bool:
    """Whether this is one of our support headers' names, as in `cuda_compat::shfl_sync`."""
    return token.previous.text == "::" and token.previous.previous.text == "cuda_compat"


def warp_function(token: Token) -> str:
    """CUDA's name for the function that `token` names, also after conversion."""
    return f"__{token.text}" if is_logical(token) else token.text


def spans_wave(token: Token) -> bool:
    """Whether HIP's function or variable of this name, as it is used here, sees 64 lanes."""
    call = call_at(token)
    if call and token.text in SHUFFLES | MASKLESS_SHUFFLES:
        width = call.arguments[3 if token.text in SHUFFLES else 2 :]
        return not width or width[0].text == "warpSize"
    return token.text != "__syncwarp"


def is_for_amd(token: Token) -> bool:
    """Whether it lies in a conditional branch that the program keeps for AMD's GPUs."""
    branch = token.branch
    while branch:
        earlier = branch.chain[: branch.chain.index(branch)]
        if _tests_amd(branch) is True or any(_tests_amd(test) is False for test in earlier):
            return True
        branch = branch.branch
    return False


def _tests_amd(test: Directive) -> bool | None:
    """True if only AMD's compiler takes this branch, False if it never does, or else None."""
    names = [token for token in test.tokens if token.kind == "name" and token.text != "defined"]
    amd = [name for name in names if _AMD_MACRO.search(name.text) and "NVIDIA" not in name.text]
    if not amd:
        return None
    words = {token.text for token in test.tokens}
    mixed = len(amd) < len(names)
    lead = amd[0].previous
    while lead.text in ("(", "defined"):
        lead = lead.previous
    if lead.text == "!" or test.name.endswith("ndef"):
        return None if mixed and "||" in words else False
    return None if mixed and "||" in words else True


def builtin_uses(unit: Unit, names: frozenset[str]) -> list[Token]:
    """The places where code uses the compiler's own functions or variables of these names."""
    return [
        token
        for token in unit.uses(*names)
        if not is_member(token) and (not token.directive or token.in_macro_body)
    ]
