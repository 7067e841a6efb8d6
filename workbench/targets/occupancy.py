"""How many waves of a kernel fit on one SIMD, by its registers and its shared memory."""

from dataclasses import dataclass

from workbench.targets import KIB, Target

_SIMDS = 4
"""In a compute unit, an RDNA workgroup processor or a multiprocessor."""


@dataclass(frozen=True)
class Occupancy:
    waves: int
    most_waves: int
    limited_by: str | None


@dataclass(frozen=True)
class _Simd:
    registers: int
    """For each lane."""
    granule: int
    waves: int
    shared_bytes: int
    """What the SIMDs of one unit share."""


def _simd(target: Target) -> _Simd:
    if target.vendor == "nvidia":
        waves = target.threads_per_multiprocessor // target.wave_size // _SIMDS
        return _Simd(512, 8, waves, target.shared_bytes)
    if target.processor in ("gfx1100", "gfx1101", "gfx1151") or target.version[0] >= 12:
        return _Simd(1536, 24, 16, 128 * KIB)
    if target.version[0] >= 10:
        return _Simd(1024, 16, 16, 128 * KIB)
    if target.processor in ("gfx906", "gfx908", "gfx9-generic"):
        return _Simd(256, 4, 10, target.shared_bytes)
    return _Simd(512, 8, 8, target.shared_bytes)


def occupancy(target: Target, registers: int, shared_bytes: int, block_size: int) -> Occupancy:
    """Only whole blocks count."""
    simd = _simd(target)
    block_waves = -(-block_size // target.wave_size)
    allocated = -(-max(registers, 1) // simd.granule) * simd.granule
    blocks = {
        "block size": simd.waves * _SIMDS // block_waves,
        "registers": simd.registers // allocated * _SIMDS // block_waves,
    }
    if shared_bytes:
        blocks["shared memory"] = simd.shared_bytes // shared_bytes
    limit = min(blocks, key=blocks.__getitem__)
    waves = -(-blocks[limit] * block_waves // _SIMDS)
    return Occupancy(waves, simd.waves, limit if waves < simd.waves else None)
