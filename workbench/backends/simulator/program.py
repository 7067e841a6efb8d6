"""Build a CUDA or HIP program for the simulator."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from workbench.backends.simulator.linking import link
from workbench.backends.simulator.native import host_plugin, prepare
from workbench.backends.simulator.relocatable import without_device_link
from workbench.errors import WorkbenchError
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.targets import Target
from workbench.targets.speed import memory_model
from workbench.toolchain.cache import cached, digest, file_digest
from workbench.toolchain.diagnostics import CompileError, run_tool, system_folders
from workbench.toolchain.fatbin import RELOCATABLE
from workbench.toolchain.parallel import in_parallel
from workbench.toolchain.passes import PassResult, is_plain_cxx, run_pass

BOUNDS_CHECKERS = frozenset(
    {"out-of-bounds", "use-after-free", "host-pointer", "misaligned-access"}
)
"""Even a plain run has these, to give the target's errors, unless all are disabled."""

MOST_OPTIMISED_AT_ONCE = 4000
"""Instructions. A program with more has each kernel optimised only once it has run for a while."""

# nvcc's host compiler does not optimise by default, so programs get away with what these allow.
_FORGIVING = ("-fno-finite-loops", "-fno-strict-aliasing", "-fno-delete-null-pointer-checks")
# HIP's compiler deletes a path that returns no value. Here that path traps.
_MUST_RETURN = ("-Xclang", "-fsanitize=return", "-Xclang", "-fsanitize-trap=return")
# Clang's debug information cuts the working folder off a file's path, and reports need it whole.
_WHOLE_PATHS = "-fdebug-compilation-dir=/proc/self/cwd"
# The optimiser loses source lines, and deletes the faults that the checkers look for.
DEVICE_FLAGS = (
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
    # Alike calls that the optimiser merges, or turns into jumps, lose their lines.
    *("-mllvm", "-simplifycfg-sink-common=false", "-mllvm", "-simplifycfg-hoist-common=false"),
    *("-mllvm", "-enable-tail-merge=false", "-fno-optimize-sibling-calls"),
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
    libraries: tuple[Path, ...] = ()
    """The shared ones with device code that it loads."""
    counts: bool = False


class Refusal(WorkbenchError):
    """Device code that the simulator cannot retarget. The message names what it is."""


def build(
    sources: Sequence[Path],
    target: Target,
    settings: Settings,
    *,
    record: bool = False,
    counts: bool = False,
) -> Program:
    """With `record`, runs note the data that comes back, and with `counts` what a profiler counts.

    Raises `CompileError`.
    """
    simulator = prepare()
    if target.language == "hip":  # The retargeter joins the files' device code in any case.
        settings = replace(settings, flags=tuple(f for f in settings.flags if f != RELOCATABLE))
    units = [source for source in sources if not is_plain_cxx(source)]
    names = {unit: digest(unit.absolute()) for unit in units}
    passes = in_parallel(
        [
            *(partial(device_pass, unit, target, settings) for unit in units),
            *(partial(host_pass, one, target, settings, names.get(one)) for one in sources),
        ]
    )
    code = {names[unit]: result.output for unit, result in zip(units, passes, strict=False)}
    job = _job(target, record=record, settings=settings, counts=counts)
    objects = [str(result.output) for result in passes[len(units) :]]

    def produce(folder: Path) -> list[Path]:
        try:
            device = _retarget(code, job, folder, sources[0])
        except Refusal as refusal:
            _write(folder / "refusal", str(refusal))
            return []
        return link(objects, device, simulator, target, settings, folder / "program", sources[0])

    contents = [file_digest(result.output) for result in passes]
    libraries = (settings.libraries, settings.library_dirs, settings.flags)
    key = simulator, job, list(code), contents, libraries, _cpu_features()
    folder = cached("simulated", key, produce)
    warnings = tuple(dict.fromkeys(warning for result in passes for warning in result.warnings))
    refusal = (folder / "refusal").read_text() if (folder / "refusal").exists() else None
    built = folder / "program", target, tuple(sources), record, settings.sanitize, warnings, refusal
    return Program(*built, counts=counts)


def device_pass(source: Path, target: Target, settings: Settings) -> PassResult:
    """The bitcode that is retargeted."""
    flags = *DEVICE_FLAGS, *_return_flags(target)
    return run_pass(source, target, "device", flags, settings, may_relocate=True)


def host_pass(source: Path, target: Target, settings: Settings, unit: str | None) -> PassResult:
    """An object. `unit` names its device code, and is None for plain C or C++."""
    plugin = f"-fpass-plugin={host_plugin()}"
    flags = (*_HOST_FLAGS, plugin, *(["-Og"] if settings.sanitize else []))
    if not unit:
        return run_pass(source, target, "plain", (*flags, "-fno-strict-return"), settings)
    # Host code registers this in place of a GPU binary, which tells the runtime whose it is.
    binary = cached("unit", [unit], lambda folder: _write(folder / "binary", unit)) / "binary"
    embed = ("-Xclang", "-fcuda-include-gpubinary", "-Xclang", str(binary))
    flags = *flags, *embed, *_return_flags(target)
    host = run_pass(source, target, "host", flags, settings, may_relocate=True)
    return without_device_link(host, source)


def _return_flags(target: Target) -> Sequence[str]:
    return _MUST_RETURN if target.language == "hip" else ()


def retargeted(
    code: Mapping[str, Path],
    target: Target,
    source: Path,
    settings: Settings,
    *,
    record: bool = True,
    counts: bool = False,
) -> Path:
    """One object from the bitcode of these units. Raises `Refusal`."""
    job = _job(target, record=record, settings=settings, counts=counts)

    def produce(folder: Path) -> None:
        _retarget(code, job, folder, source)

    contents = [(name, file_digest(path)) for name, path in code.items()]
    # A change to the runtime alone leaves these as they are.
    tools = [file_digest(path) for path in (prepare().retargeter, prepare().device_library)]
    return cached("retargeted", (tools, job, contents, _cpu_features()), produce) / "device.o"


def _job(target: Target, *, record: bool, settings: Settings, counts: bool) -> dict[str, object]:
    return {
        **(memory_model(target)._asdict() if counts else {}),
        "wave_size": target.wave_size,
        "is_nvidia": target.vendor == "nvidia",
        "has_fnuz_fp8": target.has_fnuz_fp8,
        "flushes_matrix_denormals": target.flushes_matrix_denormals,
        "record": record or settings.sanitize,
        "checks_bounds": record
        or settings.sanitize
        or not set(settings.disable) >= BOUNDS_CHECKERS,
        "checks": record or settings.sanitize,
        "checks_all": settings.sanitize,
        "most_optimised_at_once": MOST_OPTIMISED_AT_ONCE,
        "in_lockstep": "shared-race" in settings.disable,
    }


def _write(path: Path, text: str) -> None:
    path.write_text(text)


def _retarget(
    code: Mapping[str, Path], job: Mapping[str, object], folder: Path, source: Path
) -> str:
    simulator, output = prepare(), str(folder / "device.o")
    places = {
        "inputs": list(map(str, code.values())),
        "units": list(code),
        "library": str(simulator.device_library),
        "output": output,
        "system_folders": [f"{path}/" for path in system_folders()],
    }
    _write(folder / "job.json", json.dumps({**job, **places}))
    try:
        run_tool([simulator.retargeter, folder / "job.json"], source)
    except CompileError as error:
        if "undefined device symbol" in error.log:
            raise
        reason = error.findings[0].message
        raise Refusal(f"device code that cannot be retargeted ({reason})") from None
    return output


@cache
def _cpu_features() -> str:
    """Device code is built for this CPU, and machines may share a cache."""
    with Path("/proc/cpuinfo").open() as lines:
        return next((line for line in lines if line.startswith("flags")), "")
