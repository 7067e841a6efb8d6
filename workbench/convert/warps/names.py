"""The names of CUDA's warp features, and the targets on which they matter."""

from workbench.convert.rule import When
from workbench.convert.unit import Unit
from workbench.source.tokens import Token
from workbench.targets import Target

FULL_MASK = 0xFFFFFFFF
SIZE_ATTRIBUTES = frozenset({"cudaDevAttrWarpSize", "CU_DEVICE_ATTRIBUTE_WARP_SIZE"})


def is_wide(target: Target) -> bool:
    return target.wave_size == 64


ON_WIDE_WAVES = When(target=is_wide)


def on_waves(narrowest: int) -> When:
    """For a fault that shows on wavefronts of at least this size."""
    return When(target=lambda target: target.wave_size >= narrowest)


def is_member(token: Token) -> bool:
    return token.previous.text in (".", "->")


def builtin_uses(unit: Unit, names: frozenset[str]) -> list[Token]:
    """The places where code uses the compiler's own functions or variables of these names."""
    return [
        token
        for token in unit.uses(*names)
        if not is_member(token) and (not token.directive or token.in_macro_body)
    ]
