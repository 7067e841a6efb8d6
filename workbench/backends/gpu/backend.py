"""Build a program for a real GPU, with the recorder linked in, and run it there."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.backends.gpu.devices import selection
from workbench.backends.native_code import NATIVE, has_toolchain
from workbench.backends.outcome import Conditions, Outcome
from workbench.backends.porting import RealCompiler
from workbench.backends.protocol import Executable
from workbench.errors import WorkbenchError
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.targets import Language, Target
from workbench.toolchain.compile import compile_program
from workbench.toolchain.diagnostics import CompileError, run_tool
from workbench.toolchain.gpus import Device
from workbench.toolchain.launcher import launch, run_folder
from workbench.toolchain.process import OnOutput

_RECORDER = NATIVE / "recorder.cpp"
_WRAPPED = re.compile(r"^WRAP\((\w+),", re.MULTILINE)
_NVCC_ERROR = re.compile(r"^(.+?)\((\d+)\): (?:catastrophic )?error[^:]*: (.*)", re.MULTILINE)
_NOT_LOADED = 127


class Gpu(RealCompiler):
    runner = "gpu"
    notice = ""
    not_checked: tuple[str, ...] = ("data in managed and mapped memory", "other orders of threads")
    steerable = False

    def __init__(self, target: Target, device: Device) -> None:
        super().__init__(target)
        self.device = device
        self.ran_on = f"a GPU, {device}"

    def compile(self, sources: Sequence[Path], target: Target, settings: Settings) -> bool:
        return True  # `build` does, and fails if it cannot.

    def build(
        self, sources: Sequence[Path], target: Target, settings: Settings, *, record: bool
    ) -> Executable:
        with run_folder(settings) as folder:
            _compile(sources, target, settings, folder)
            return _Program((folder / "program").read_bytes(), sources[0], self.device, record)


@dataclass(frozen=True)
class _Program:
    binary: bytes
    source: Path
    device: Device
    record: bool

    def __call__(
        self,
        args: Sequence[str],
        settings: Settings,
        *,
        conditions: Conditions,
        cwd: Path | None = None,
        stdin: int = subprocess.DEVNULL,
        on_output: OnOutput | None = None,
    ) -> Outcome:
        from workbench.backends.gpu.recording import DriverError, read_recording  # Needs NumPy.

        with run_folder(settings) as folder:
            program, recording = folder / "program", folder / "recording"
            program.write_bytes(self.binary)
            program.chmod(0o700)
            own = {"WORKBENCH_RECORDING": str(recording), **selection(self.device, settings)}
            own |= {"WORKBENCH_RECORD_DATA": "1"} if self.record else {}
            own |= {"WORKBENCH_FIXED_TIME": "1"} if conditions.pinned else {}
            process = launch(
                conditions.command(program, args, folder),
                settings,
                cwd=cwd,
                env=own,
                stdin=stdin,
                on_output=on_output,
            )
            if not recording.exists() and process.status in (1, _NOT_LOADED):
                reason = process.stderr.strip().replace(f"{program}: ", "")
                raise WorkbenchError(f"the program does not load beside {self.device}: {reason}")
            try:
                return Outcome(process, read_recording(recording, self.source))
            except DriverError as error:
                raise WorkbenchError(f"cannot run on {self.device}: {error}") from None


def recorder_source(runtime: Language) -> str:
    return f"#define RUNTIME {runtime}\n{_RECORDER.read_text()}"


def wrap_flags(runtime: Language) -> str:
    """The linker's flags, between commas, that send the program's calls through the recorder."""
    calls = [runtime + name for name in _WRAPPED.findall(_RECORDER.read_text())]
    return ",".join(f"--wrap={name}" for name in (*calls, "__cudaLaunchKernel", "time"))


def _compile(sources: Sequence[Path], target: Target, settings: Settings, folder: Path) -> None:
    """Writes `folder/program`."""
    recorder, wraps = folder / "recorder.cpp", wrap_flags(target.language)
    recorder.write_text(recorder_source(target.language))
    if target.language == "cuda" and not has_toolchain():
        _compile_by_nvcc([*sources, recorder], target, settings, wraps, folder / "program")
    else:
        quiet = "-Wno-unused-command-line-argument"
        wrapping = replace(settings, flags=(*settings.flags, f"-Wl,{wraps}", quiet))
        compile_program([*sources, recorder], [target], wrapping, folder / "program")


def _compile_by_nvcc(
    sources: Sequence[Path], target: Target, settings: Settings, wraps: str, output: Path
) -> None:
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
    if not nvcc:
        raise WorkbenchError("found neither our toolchain nor nvcc; run `workbench setup`")
    command = [nvcc, "-O2", f"-arch={target.name}", f"-std={settings.std.replace('gnu', 'c')}"]
    command += ["-rdc=true"] if sum(source.suffix == ".cu" for source in sources) > 1 else []
    command += ["--use_fast_math"] if "-ffast-math" in settings.flags else []
    for flag, values in (
        ("-I", settings.include_dirs),
        ("-D", settings.defines),
        ("-L", settings.library_dirs),
        ("-l", settings.libraries),
    ):
        command += [flag + value for value in values]
    files = [source.absolute() for source in sources]
    try:
        run_tool([*command, "-Xlinker", wraps, *files, "-o", output], sources[0])
    except CompileError as error:
        found = _NVCC_ERROR.findall(error.log)
        errors = [
            Finding(path, int(line), 1, "compile", "error", text) for path, line, text in found
        ]
        raise CompileError(errors or error.findings, error.log) from None
