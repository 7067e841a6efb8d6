"""What each architecture is. No other part of the workbench knows."""

from dataclasses import dataclass
from typing import Literal

from workbench.errors import WorkbenchError, unknown_name

Vendor = Literal["amd", "nvidia", "huawei"]
Language = Literal["hip", "cuda", "ascendc"]

KIB = 1024
DEFAULT_ARCH = "gfx942"
DEFAULT_REFERENCE_ARCH = "sm_80"
ASCEND_ARCH = "dav-2201"

_LANGUAGES: dict[Vendor, Language] = {"amd": "hip", "nvidia": "cuda", "huawei": "ascendc"}


@dataclass(frozen=True)
class Target:
    name: str
    vendor: Vendor
    product: str
    wave_size: int
    shared_bytes: int
    """The most shared memory that a block can have. NVIDIA's kernels opt in above 48 KiB."""
    multiprocessors: int
    version: tuple[int, int]
    """What the runtime reports as `major` and `minor`."""
    matrix_unit: str | None = None
    has_textures: bool = True
    threads_per_multiprocessor: int = 2048

    @property
    def language(self) -> Language:
        return _LANGUAGES[self.vendor]

    @property
    def has_fnuz_fp8(self) -> bool:
        """Whether its fp8 instructions use AMD's own encoding, not the OCP standard's."""
        return self.name == "gfx942"

    @property
    def default_shared_bytes(self) -> int:
        """The shared memory that a block can have without asking for more."""
        return 48 * KIB if self.vendor == "nvidia" else self.shared_bytes


def _nvidia(number: int, product: str, shared_kib: int, count: int, threads: int) -> Target:
    return Target(
        f"sm_{number}",
        "nvidia",
        product,
        wave_size=32,
        shared_bytes=shared_kib * KIB,
        multiprocessors=count,
        version=divmod(number, 10),
        matrix_unit="tensor cores",
        threads_per_multiprocessor=threads,
    )


TARGETS: dict[str, Target] = {
    target.name: target
    for target in (
        Target("gfx906", "amd", "MI50", 64, 64 * KIB, 60, (9, 0), None, True, 2560),
        Target("gfx908", "amd", "MI100", 64, 64 * KIB, 120, (9, 0), "MFMA", True, 2560),
        Target("gfx90a", "amd", "MI200", 64, 64 * KIB, 104, (9, 0), "MFMA"),
        Target("gfx942", "amd", "MI300", 64, 64 * KIB, 304, (9, 4), "MFMA", has_textures=False),
        Target("gfx950", "amd", "MI350", 64, 160 * KIB, 256, (9, 5), "MFMA", has_textures=False),
        Target("gfx1030", "amd", "RX 6800", 32, 64 * KIB, 30, (10, 3)),
        Target("gfx1100", "amd", "RX 7900", 32, 64 * KIB, 48, (11, 0), "WMMA"),
        Target("gfx1151", "amd", "Strix Halo", 32, 64 * KIB, 20, (11, 5), "WMMA"),
        Target("gfx1201", "amd", "RX 9070", 32, 64 * KIB, 32, (12, 0), "WMMA"),
        # A block is one vector core with no threads; its Unified Buffer is the shared memory.
        Target(ASCEND_ARCH, "huawei", "Ascend 910B", 1, 192 * KIB, 48, (2, 2), "cube", False, 1),
        _nvidia(70, "V100", 96, 80, 2048),
        _nvidia(75, "T4", 64, 40, 1024),
        _nvidia(80, "A100", 163, 108, 2048),
        _nvidia(86, "RTX 3090", 99, 82, 1536),
        _nvidia(89, "RTX 4090", 99, 128, 1536),
        _nvidia(90, "H100", 227, 132, 2048),
        _nvidia(100, "B200", 227, 148, 2048),
        _nvidia(120, "RTX 5090", 99, 170, 1536),
    )
}


def get_target(name: str) -> Target:
    if name not in TARGETS:
        for target in TARGETS.values():
            if name.upper().replace(" ", "").startswith(target.product.upper().replace(" ", "")):
                message = f"did you mean '{target.name}', the {target.product}'s architecture?"
                raise WorkbenchError(f"unknown target '{name}'; {message}")
        raise unknown_name("target", name, TARGETS)
    return TARGETS[name]
