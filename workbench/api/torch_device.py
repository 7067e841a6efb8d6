"""A simulated GPU for the PyTorch of this process, such as a notebook's."""

import contextlib
import importlib
import io
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from workbench.backends.outcome import Conditions
from workbench.backends.simulator.execute import describe_run
from workbench.backends.simulator.processes import read_processes
from workbench.backends.simulator.pytorch.inside import link
from workbench.backends.simulator.pytorch.inside.lines import with_origin
from workbench.backends.simulator.pytorch.inside.start import start
from workbench.backends.simulator.tools.toolset import COUNTS
from workbench.convert import Conversion, analyze
from workbench.errors import WorkbenchError
from workbench.files import write_if_different
from workbench.findings import has_errors
from workbench.profile import Profile, profile_of
from workbench.progress import Progress
from workbench.project.buildfiles.torch_setup import hipcc_flags
from workbench.project.building import steps
from workbench.project.building.copies import work_folder
from workbench.project.building.side import Side
from workbench.project.building.systems import Extension
from workbench.project.folder import convert_project
from workbench.project.layout import HEADER_SUFFIXES, SOURCE_SUFFIXES, Project
from workbench.project.output import write_project
from workbench.project.pytorch.layout import is_extension, package_folders
from workbench.project.shell.pytorch import with_pytorch
from workbench.project.shell.simulated import simulated_variables
from workbench.settings import Settings
from workbench.toolchain.cache import digest, file_digest
from workbench.toolchain.diagnostics import CompileError, parse_diagnostics
from workbench.toolchain.process import ProcessResult
from workbench.toolchain.pytorch.locate import find_pytorch

_Sources = str | Sequence[str]
_started: list["TorchDevice"] = []
"""PyTorch takes its device once, as it is imported."""


def simulate_torch(settings: Settings, progress: Progress) -> "TorchDevice":
    target, *others = settings.targets
    if others:
        raise WorkbenchError("PyTorch has one simulated device; give one target as arch")
    if _started and _started[0].arch == target.name:
        return _started[0]
    if "torch" in sys.modules:
        state = f"simulates {_started[0].arch}" if _started else "is imported with no GPU"
        raise WorkbenchError(
            f"PyTorch already {state}; restart Python (in a notebook, the kernel), and call "
            "simulate_torch before `import torch`"
        )
    _started.append(TorchDevice(settings, progress))
    return _started[0]


class TorchDevice:
    """While it exists, `cuda` is this simulated GPU to PyTorch."""

    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings, self._target, self._progress = settings, settings.targets[0], progress
        self._loaded: dict[Path, str] = {}
        self.arch = self._target.name
        pytorch = find_pytorch(in_this_python=True)
        progress(f"preparing the simulated {self.arch} for PyTorch")
        tools = simulated_variables(self._target, sanitize=settings.sanitize)
        self._variables = with_pytorch(tools, pytorch, self._target, sanitize=settings.sanitize)
        self._variables[COUNTS] = "1"
        if pytorch.is_ours:
            sys.path.insert(0, str(pytorch.folder.parent))
        start()
        # Only builds get these settings. The workbench's other calls must not see them.
        with _environment(self._variables):
            self._builds = cast(Any, importlib.import_module("torch.utils.cpp_extension"))
        for step in ("_get_build_directory", "_jit_compile"):
            setattr(self._builds, step, _environment(self._variables)(getattr(self._builds, step)))

    def __repr__(self) -> str:
        return f"PyTorch's `cuda` is a simulated {self._target.product} ({self.arch})"

    def load(self, folder: Path | str) -> None:
        """Build the extension in `folder`, so that Python can import it.

        CUDA is converted for an AMD target. The folder itself stays as it is.
        """
        project = Project(Path(folder), self._settings)
        if not is_extension(project):
            raise WorkbenchError(f"{folder} is no PyTorch extension: nothing uses cpp_extension")
        code = project.with_suffix(SOURCE_SUFFIXES + HEADER_SUFFIXES)
        state = digest(list(map(file_digest, code)))
        if self._loaded.get(project.root, state) != state:
            raise WorkbenchError(
                f"{folder} has changed since it was loaded, and Python cannot replace an "
                "extension; restart Python (in a notebook, the kernel), or use load_inline"
            )
        if project.root not in self._loaded:
            copy = self._build(project, code)
            sys.path[:0] = map(str, package_folders(project, copy))
            importlib.invalidate_caches()
            self._loaded[project.root] = state

    def load_inline(
        self, name: str, cpp_sources: _Sources, cuda_sources: _Sources, **options: Any
    ) -> Any:
        """As PyTorch's function of this name, but the CUDA is converted for an AMD target."""
        folder = Path(self._variables["TORCH_EXTENSIONS_DIR"]).with_name("inline") / name
        source = folder / f"{name}.cu"
        text = cuda_sources if isinstance(cuda_sources, str) else "\n".join(cuda_sources)
        write_if_different(source, text.encode())
        if self._target.language == "hip":
            flags = options.get("extra_cuda_cflags") or ()
            options["extra_cuda_cflags"] = hipcc_flags(flags, partial(print, file=sys.stderr))
            settings = _for_parse(self._settings, flags, options.get("extra_include_paths") or ())
            conversion = self._shown(analyze(source, settings).apply(settings))
            for header, content in conversion.support_headers.items():
                write_if_different(folder / "include" / header, content.encode())
            text = conversion.main.converted
        paths = [*(options.pop("extra_include_paths", None) or ()), str(folder / "include")]
        options |= {"cuda_sources": with_origin(text, source), "extra_include_paths": paths}
        chatter = sys.stderr if options.get("verbose") else io.StringIO()
        try:
            with contextlib.redirect_stderr(chatter):
                return self._builds.load_inline(name, cpp_sources, **options)
        except RuntimeError as error:  # It holds the whole log of the build.
            if has_errors(found := parse_diagnostics(str(error), source)):
                raise CompileError(found, str(error)) from None
            raise

    def profile(self, function: Callable[..., object], *args: Any, **options: Any) -> Profile:
        """Call `function`, and count what costs speed in the extensions' kernels that it starts."""
        runtime, settings = link.library(), self._settings
        text = describe_run(self._target, Conditions(only_checks=True), settings)
        with tempfile.TemporaryDirectory(prefix="workbench-") as scratch:
            Path(scratch, "conditions").write_text(f"{text}can_repeat=0\n")
            runtime.sim_write_counts()  # Those of earlier launches go nowhere.
            with _environment({"WORKBENCH_SIMULATION": scratch}):
                runtime.sim_restart_trace()
            try:
                function(*args, **options)
                runtime.sim_write_counts()
            finally:
                runtime.sim_restart_trace()
            ended = ProcessResult(0, "", "", 0.0)
            counts = read_processes(Path(scratch), self._target, settings, ended)[0].trace.counts
        if not counts:
            raise WorkbenchError(
                "the call started no kernel of an extension, so nothing is counted"
            )
        return profile_of([(self._target, counts)])

    def _build(self, project: Project, code: Sequence[Path]) -> Path:
        with work_folder(project.root) as work:
            home, built = work / f"loaded-{self.arch.replace(':', '_')}", project
            if self._target.language == "hip":
                self._progress("converting the extension")
                conversion = self._shown(convert_project(project, self._progress))
                port = home.with_name(f"{home.name}-port")
                write_project(project, conversion, port, lambda _: None, overwrite=True)
                built = Project(port, project.settings_in_copy(self._settings, port))
            title = f"the extension for {self.arch}"
            side = Side(title, built, self._target, built.settings, home, self._progress)
            steps.configure(side, Extension())
            for source in code:  # Faults and counts then come on the user's own lines.
                own = side.folder / project.name(source)
                own.write_text(with_origin(own.read_text(errors="replace"), source))
            with _environment({COUNTS: "1"}):
                steps.build(side, Extension())
            if side.errors:
                raise CompileError(side.errors, side.log.read_text(errors="replace"))
            return side.folder

    def _shown(self, conversion: Conversion) -> Conversion:
        for finding in conversion.findings:
            if finding.severity != "note":
                print(finding, file=sys.stderr)
        return conversion


def _for_parse(settings: Settings, flags: Sequence[str], folders: Sequence[str]) -> Settings:
    """With the macros among nvcc's `flags`, and these folders of headers."""
    return replace(
        settings,
        include_dirs=(*settings.include_dirs, *map(str, folders)),
        defines=(*settings.defines, *(one[2:] for one in flags if one[:2] == "-D" and one[2:])),
        flags=(*settings.flags, *(one for one in flags if one.startswith("-U__CUDA_NO_"))),
    )


@contextlib.contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
