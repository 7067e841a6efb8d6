"""A kernel as a Python function."""

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from workbench.api.kernels.arguments import Parameter, read_results, write_arguments
from workbench.api.kernels.comparison import Comparison, Comparisons, differing, expected_arrays
from workbench.api.kernels.program import Program, printable, source_file, with_local_headers
from workbench.backends.outcome import Outcome
from workbench.backends.registry import exit_status, problems
from workbench.errors import WorkbenchError, unknown_name
from workbench.files import read_source
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.settings_file import load_settings, with_options
from workbench.source.syntax import functions
from workbench.source.tokens import SourceFile
from workbench.targets import Target, get_target
from workbench.verify.coverage import files_of
from workbench.wording import counted

Size = int | Sequence[int]

_DRIVER = Path(__file__).with_name("driver.h")
_GUARD_BYTES = 1 << 16
"""On a real GPU, which has no checkers, writes into this much beyond an array are found."""
_QUOTED = re.compile(r"'(\w+)'")
_PARAMETER_NAME = re.compile(r"\b(?!const\b|__restrict)(\w+)\s*(?:\[[^=]*\]\s*)?(?:=.*)?$")
_HIP_INCLUDE = re.compile(r'#\s*include\s*[<"]hip/')


class LaunchError(WorkbenchError):
    """The kernel faulted, a checker objected, or the launch was refused."""

    exit_status = 1

    def __init__(self, message: str, findings: Sequence[Finding]) -> None:
        super().__init__(message)
        self.findings = tuple(findings)


@dataclass(frozen=True)
class _Built:
    program: Program
    parameters: tuple[Parameter, ...]


class Kernel:
    """A `__global__` function from a file or from text. `options` are those of `workbench.toml`.

    CUDA is ported for an AMD target. Text that includes a header of `hip/` is HIP.
    """

    def __init__(self, source: str | Path, name: str | None = None, **options: Any) -> None:
        if isinstance(source, str) and "{" in source:
            suffix = ".hip" if _HIP_INCLUDE.search(source) else ".cu"
            self._path, settings = source_file(source, f"kernel{suffix}"), load_settings(**options)
            self.settings: Settings = with_local_headers(settings, source)
        else:
            self._path = Path(source).absolute()
            self.settings = load_settings(self._path, **options)
        self.name = _choose_kernel(self._path, name)
        self._built: dict[str, _Built] = {}
        self._text = ""

    def __repr__(self) -> str:
        return f"<Kernel {self.name}>"

    def __call__(
        self, *values: Any, grid: Size, block: Size, shared: int = 0, arch: str | None = None
    ) -> None:
        """Launch the kernel and wait. Arrays are copied to the device, and back into place."""
        built = self._build(arch or self.settings.arch[0])
        if not isinstance(shared, Integral) or not 0 <= shared < 2**32:
            raise WorkbenchError(f"shared must be a number of bytes, not {shared!r}")
        guard = 0 if built.program.backend.runner == "sim" else _GUARD_BYTES
        shape = [*_dim3("grid", grid), *_dim3("block", block), shared, guard]
        with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
            try:
                write_arguments(Path(folder), built.parameters, values)
            except WorkbenchError as error:
                raise WorkbenchError(f"cannot call {self.name}: {error}") from None
            outcome = built.program.run([".", *map(str, shape)], Path(folder))
            print(printable(outcome.process.stdout), end="")
            self._check(outcome, built.program, values)
            read_results(Path(folder), built.parameters, values)

    def compare(
        self,
        reference: Callable[..., Any],
        *values: Any,
        grid: Size,
        block: Size,
        shared: int = 0,
        arch: str | Sequence[str] | None = None,
    ) -> Comparisons:
        """Run the kernel on each target and `reference` in Python, all on copies of `values`.

        `reference` changes its arrays in place, as the kernel does, or returns what the last
        writable array should hold (a tuple, for the last few).
        """
        targets = with_options(self.settings, {"arch": arch}).arch
        changed = _copies(values)
        result = reference(*changed)
        comparisons, names = Comparisons(), _parameter_names(self._path, self.name, self.settings)
        for name in targets:
            actual = _copies(values)
            self(*actual, grid=grid, block=block, shared=shared, arch=name)
            parameters = self._build(name).parameters
            places = [
                i for i, one in enumerate(parameters) if one.is_output and actual[i] is not None
            ]
            if not any(actual[index].size for index in places):
                raise WorkbenchError(f"{self.name} has no array to write to, so nothing to compare")
            expected = [changed[index] for index in places]
            if result is not None:
                expected = expected_arrays(result, expected)
            for index, wanted in zip(places[-len(expected) :], expected, strict=True):
                differs = differing(actual[index], wanted, self.settings.rtol, self.settings.atol)
                known = names[index] if len(names) == len(parameters) else ""
                comparisons.append(
                    Comparison(name, index + 1, actual[index], wanted, differs, known)
                )
        return comparisons

    def _build(self, arch: str) -> _Built:
        if (text := read_source(self._path).text) != self._text:
            self._built, self._text = {}, text
        if arch not in self._built:
            target = get_target(arch)
            if target.language == "ascendc":
                raise WorkbenchError(f"for {arch}, make a PyTorch operator: `workbench operator`")
            if self._path.suffix == ".hip" and target.language != "hip":
                raise WorkbenchError(f"{self.name} is HIP, which runs on gfx… targets, not {arch}")
            program = Program([self._path], target, self.settings, partial(_driver, self.name))
            outcome = program.run()
            self._check(outcome, program)
            lines = (
                line for line in outcome.process.stdout.splitlines() if line[:10] == "parameter "
            )
            self._built[arch] = _Built(program, tuple(map(Parameter.parse, lines)))
        return self._built[arch]

    def _check(self, outcome: Outcome, program: Program, values: Sequence[Any] = ()) -> None:
        if exit_status(outcome, self.settings, checked=True):
            reasons = "\n".join(problems(outcome)) or outcome.process.stderr.strip()
            short = "".join(f" {one}." for one in self._too_small(outcome.trace.faults, values))
            message = f"{self.name} failed on {program.target.name}:{short}\n{reasons}"
            raise LaunchError(message, outcome.trace.faults)

    def _too_small(self, faults: Sequence[Finding], values: Sequence[Any]) -> Iterator[str]:
        """The simulator calls an allocation by the first parameter that points to it."""
        overruns = (one.message for one in faults if one.rule == "out-of-bounds")
        overrun = {name for message in overruns for name in _QUOTED.findall(message)}
        is_wild = any(one.rule in ("out-of-bounds", "illegal-address") for one in faults)
        names = _parameter_names(self._path, self.name, self.settings)
        for number, (value, name) in enumerate(zip_longest(values, names[: len(values)]), 1):
            if isinstance(value, np.ndarray) and (name in overrun or (is_wild and not value.size)):
                argument = f"Argument {number} ({name})" if name else f"Argument {number}"
                size = counted(value.size, "element")
                yield f"{argument} has {size}, and this launch reaches outside them"


def _choose_kernel(path: Path, name: str | None) -> str:
    """A name that the file does not spell out may come from a header or a macro."""
    file = SourceFile(path, read_source(path))
    known = list(dict.fromkeys(found.name.text for found in functions(file) if found.is_kernel))
    if name is None and len(known) != 1:
        found = f"has {', '.join(known)}: name one" if known else "has no __global__ function"
        raise WorkbenchError(f"{path.name} {found}")
    has_headers = any(line.header and '"' in line.span.text for line in file.directives)
    if name and name.isidentifier() and name not in file.names and not has_headers:
        raise unknown_name("kernel", name, known)
    return name or known[0]


def _parameter_names(path: Path, kernel: str, settings: Settings) -> list[str]:
    """With no one definition in the file and its headers, there are none."""
    name = kernel.partition("<")[0].rpartition("::")[2].strip()
    defined = (one for file in files_of([path], settings) for one in functions(file))
    found = [one for one in defined if one.is_kernel and one.name.text == name]
    parameters = found[0].parameters if len(found) == 1 else []
    names = (_PARAMETER_NAME.search(parameter.text) for parameter in parameters)
    return [name[1] if name else "" for name in names]


def _driver(name: str, source: Path, target: Target) -> Path:
    is_hip = target.language == "hip"
    lines = (
        "#include <hip/hip_runtime.h>" if is_hip else "",
        "#define main workbench_unused_main",
        f'#include "{source}"',
        "#undef main",
        f'#include "{_DRIVER}"',
        f"int main(int argc, char** argv) {{ return workbench_driver::run({name}, argc, argv); }}",
    )
    return source_file("\n".join(lines) + "\n", "call.hip" if is_hip else "call.cu")


def _dim3(what: str, size: Size) -> list[int]:
    sizes: list[Any] = list(size) if isinstance(size, Sequence) else [size]
    if not 1 <= len(sizes) <= 3 or not all(
        isinstance(one, Integral) and 0 < int(one) < 2**32 for one in sizes
    ):
        raise WorkbenchError(f"{what} must be one to three whole numbers above 0, not {size!r}")
    return [*map(int, sizes), 1, 1][:3]


def _copies(values: Sequence[Any]) -> list[Any]:
    """An array that is passed twice stays one array."""
    copies = {id(value): value.copy() for value in values if isinstance(value, np.ndarray)}
    return [copies.get(id(value), value) for value in values]
