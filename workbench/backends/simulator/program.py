"""Build a CUDA or HIP program for the simulator."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from workbench.backends.simulator.linking import link
from workbench.backends.simulator.native import Simulator, prepare
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.cache import cached, digest, file_digest
from workbench.toolchain.diagnostics import CompileError, run_tool, system_folders
from workbench.toolchain.parallel import in_parallel
from workbench.toolchain.passes import Side, is_plain_cxx, run_pass

BOUNDS_CHECKERS = frozenset(
    {"out-of-bounds", "use-after-free", "host-pointer", "misaligned-access"}
)
"""Even a plain run has these, to give the target's errors, unless all are disabled."""

# nvcc's host compiler does not optimise by default, so programs get away with what these allow.
_FORGIVING = (
    "-fno-finite-loops",
    "-fno-strict-aliasing",
    "-fno-strict-return",
    "-fno-delete-null-pointer-checks",
)
# Clang's debug information cuts the working folder off a file's path, and reports need it whole.
_WHOLE_PATHS = "-fdebug-compilation-dir=/proc/self/cwd"
# The optimiser loses source lines, and deletes the faults that the checkers look for.
_DEVICE_FLAGS = (
    *_FORGIVING,
    _WHOLE_PATHS,
    "-c",
    "-emit-llvm",
    "--no-gpu-bundle-output",
    *("-Xclang", "-disable-llvm-passes"),
    *("-Xclang", "-debug-info-kind=standalone"),
    *("-Xclang", "-dwarf-version=5"),
)
_HOST_FLAGS = (
    *_FORGIVING,
    _WHOLE_PATHS,
    "-c",
    "-gline-tables-only",
    "-fdebug-info-for-profiling",  # Names the launch stubs, which reports pass over.
    "-ftrivial-auto-var-init=zero",
    "-fwrapv",
)


@dataclass(frozen=True)
class Program:
    executable: Path
    target: Target
    sources: tuple[Path, ...]
    record: bool
    sanitize: bool
    warnings: tuple[Finding, ...]
    refusal: str | None = None
    """What in the program the simulator cannot retarget. Its runs report that as unsupported."""


def build(
    sources: Sequence[Path], target: Target, settings: Settings, *, record: bool = False
) -> Program:
    """With `record`, runs note the data that comes back. Raises `CompileError`."""
    simulator = prepare()
    units = [source for source in sources if not is_plain_cxx(source)]
    passes = in_parallel(
        [
            *(partial(run_pass, unit, target, "device", _DEVICE_FLAGS, settings) for unit in units),
            *(
                partial(run_pass, source, target, *_host_pass(source, settings), settings)
                for source in sources
            ),
        ]
    )
    job = {
        "inputs": [str(result.output) for result in passes[: len(units)]],
        "units": [_unit_name(unit) for unit in units],
        "wave_size": target.wave_size,
        "is_nvidia": target.vendor == "nvidia",
        "has_fnuz_fp8": target.has_fnuz_fp8,
        "record": record or settings.sanitize,
        "checks_bounds": record
        or settings.sanitize
        or not set(settings.disable) >= BOUNDS_CHECKERS,
        "checks": record or settings.sanitize,
        "screens": settings.sanitize,
    }
    objects = [str(result.output) for result in passes[len(units) :]]

    def produce(folder: Path) -> None:
        try:
            device = _retarget(simulator, job, folder, sources[0])
        except CompileError as error:
            if "undefined device symbol" in error.log:
                raise
            _write(
                folder / "refusal",
                f"device code that cannot be retargeted ({error.findings[0].message})",
            )
        else:
            link(objects, device, simulator, target, settings, folder / "program", sources[0])

    contents = [file_digest(result.output) for result in passes]
    libraries = (settings.libraries, settings.library_dirs, settings.flags)
    folder = cached("simulated", (simulator, job, contents, libraries, _cpu_features()), produce)
    warnings = tuple(dict.fromkeys(warning for result in passes for warning in result.warnings))
    refusal = (folder / "refusal").read_text() if (folder / "refusal").exists() else None
    return Program(
        folder / "program", target, tuple(sources), record, settings.sanitize, warnings, refusal
    )


def _unit_name(source: Path) -> str:
    return digest(source.absolute())


def _host_pass(source: Path, settings: Settings) -> tuple[Side, tuple[str, ...]]:
    flags = (*_HOST_FLAGS, *(["-Og"] if settings.sanitize else []))
    if is_plain_cxx(source):
        return "plain", flags
    # Host code registers this in place of a GPU binary, which tells the runtime whose it is.
    name = _unit_name(source)
    binary = cached("unit", [name], lambda folder: _write(folder / "binary", name)) / "binary"
    return "host", (*flags, "-Xclang", "-fcuda-include-gpubinary", "-Xclang", str(binary))


def _write(path: Path, text: str) -> None:
    path.write_text(text)


def _retarget(simulator: Simulator, job: Mapping[str, object], folder: Path, source: Path) -> str:
    output = str(folder / "device.o")
    places = {
        "library": str(simulator.device_library),
        "output": output,
        "system_folders": [f"{path}/" for path in system_folders()],
    }
    _write(folder / "job.json", json.dumps({**job, **places}))
    run_tool([simulator.retargeter, folder / "job.json"], source)
    return output


@cache
def _cpu_features() -> str:
    """Device code is built for this CPU, and machines may share a cache."""
    with Path("/proc/cpuinfo").open() as lines:
        return next((line for line in lines if line.startswith("flags")), "")
