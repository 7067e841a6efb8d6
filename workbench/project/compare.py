"""Compile one file in several variants, and compare the kernels' machine code."""

import re
import statistics
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from workbench.backends.outcome import Conditions
from workbench.backends.porting import RealCompiler
from workbench.backends.protocol import Executable
from workbench.backends.registry import choose_backend
from workbench.binary import inspect_binary
from workbench.convert.unit import Unit
from workbench.errors import WorkbenchError, unknown_name
from workbench.files import read_source, write_atomically
from workbench.project.layout import without_comments
from workbench.settings import Settings
from workbench.settings_file import with_options
from workbench.source.includes import find_sources
from workbench.table import text_table
from workbench.targets import Target
from workbench.toolchain.compile import device_code
from workbench.toolchain.diagnostics import run_tool
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.parallel import in_parallel

FORMAT_VERSION = 1
ROUNDS = 21

_OPTION_FOR = {
    "flag": "flags",
    "define": "defines",
    "enable": "enable",
    "disable": "disable",
    "arch": "arch",
}
_MOST_OPERATIONS_SHOWN = 4


@dataclass(frozen=True)
class Row:
    variant: str
    arch: str
    kernel: str
    code_hash: str
    code_bytes: int
    registers: int
    scratch_bytes: int
    operations: dict[str, int]
    """How many instructions there are of each kind."""


@dataclass(frozen=True)
class Comparison:
    rows: tuple[Row, ...]
    """The unchanged file's come first."""
    timings: dict[str, float]
    """By variant, the median of the interleaved runs. Empty unless they were timed."""

    def to_json(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, **asdict(self)}

    def __str__(self) -> str:
        titles = ["variant", "target", "code hash", "bytes", "registers", "scratch"]
        titles += ["instructions", "against the first", "kernel"]
        table = text_table(titles, map(self._cells, self.rows))
        if not self.timings:
            return table
        first = next(iter(self.timings.values())) or 1
        times = ([name, f"{t:.6g}", f"{t / first:.3f}"] for name, t in self.timings.items())
        return f"{table}\n\n{text_table(['variant', f'median of {ROUNDS}', 'ratio'], times)}"

    def _cells(self, row: Row) -> list[object]:
        def siblings(of: Row) -> list[Row]:
            return [r for r in self.rows if (r.variant, r.arch) == (of.variant, of.arch)]

        base = next((r for r in self.rows if r.arch == row.arch), row)
        base = self.rows[0] if base.variant != self.rows[0].variant else base
        first = siblings(base)[min(siblings(row).index(row), len(siblings(base)) - 1)]
        sizes = (row.code_bytes, row.registers, row.scratch_bytes, sum(row.operations.values()))
        return [row.variant, row.arch, row.code_hash, *sizes, _difference(first, row), row.kernel]


def _difference(first: Row, row: Row) -> str:
    if row is first or row.code_hash == first.code_hash:
        return "" if row is first else "same code"
    change = Counter(row.operations)
    change.subtract(first.operations)
    largest = sorted(change.items(), key=lambda item: -abs(item[1]))[:_MOST_OPERATIONS_SHOWN]
    return ", ".join(f"{count:+} {name}" for name, count in largest if count) or "reordered"


@dataclass(frozen=True)
class _Build:
    variant: str
    source: Path
    target: Target
    settings: Settings


def cutlass_variants(kernel: str) -> list[str]:
    """NVIDIA's ptxas compiles a kernel differently if its name has `cutlass` in it."""
    return [f"name={kernel}:{prefix}_{kernel}" for prefix in ("cutlass", "control")]


def compare_builds(
    source: Path,
    variants: Sequence[str],
    settings: Settings,
    args: Sequence[str] = (),
    timing: str | None = None,
) -> Comparison:
    """`timing` is a pattern whose group is the time that the program prints, or "" for the time
    of the whole run. It needs a GPU.
    """
    with tempfile.TemporaryDirectory(prefix="workbench-") as scratch:
        builds = [
            build
            for number, variant in enumerate(dict.fromkeys(["as it is", *variants]))
            for build in _builds(
                source, variant if number else "", settings, Path(scratch, str(number))
            )
        ]
        rows = in_parallel(
            partial(_rows, build, Path(scratch, f"{n}.cubin")) for n, build in enumerate(builds)
        )
        timings = {} if timing is None else _timings(builds, args, timing)
    return Comparison(tuple(row for own in rows for row in own), timings)


def _builds(source: Path, variant: str, settings: Settings, folder: Path) -> Iterator[_Build]:
    """A variant is one or more words `KIND=VALUE`."""
    for word in variant.split():
        kind, _, value = word.partition("=")
        if kind == "name":
            # The copy's includes must still find what was beside the original.
            settings = with_options(settings, {"include_dirs": [source.absolute().parent]})
            source = _renamed(source, value, folder)
        elif kind in _OPTION_FOR:
            settings = with_options(settings, {_OPTION_FOR[kind]: [value]})
        else:
            raise unknown_name("kind of variant", kind, ["name", *_OPTION_FOR])
    for target in settings.targets:
        if target.language not in ("cuda", "hip"):
            raise WorkbenchError(
                f"compare reads the machine code of GPUs, and {target.name} is an NPU; "
                "choose a gfx or sm_ target with --arch"
            )
        if (source.suffix, target.language) == (".ptx", "hip"):
            raise WorkbenchError(
                f"{source.name} cannot be compiled for {target.name}; "
                "choose an sm_ target with --arch"
            )
        built = source
        if source.suffix != ".ptx":
            unit = Unit(find_sources(source, None, settings, None), settings)
            if unit.language == "cuda":
                built = RealCompiler(target).port([source], settings).sources[0]
        yield _Build(variant or "as it is", built, target, settings)


def _renamed(source: Path, names: str, folder: Path) -> Path:
    if not (found := re.fullmatch(r"(\w+):(\w+)", names)):
        raise WorkbenchError(f"a name variant reads name=OLD:NEW, not name={names}")
    old, new = found.groups()
    form = read_source(source)
    # In PTX the name is mangled, with its length before it.
    name = re.compile(rf"(?<!\d){len(old)}{old}|\b{old}(?=\b|_param_\d)")
    if not name.search(without_comments(form.text)):
        raise WorkbenchError(f"{source} has no kernel named {old}")
    text = "".join(
        line
        if line.lstrip().startswith("#include")
        else name.sub(lambda at: new if at[0] == old else f"{len(new)}{new}", line)
        for line in form.text.splitlines(keepends=True)
    )
    write_atomically(folder / source.name, form.encode(text))
    return folder / source.name


def _rows(build: _Build, cubin: Path) -> list[Row]:
    if build.source.suffix == ".ptx":
        read_source(build.source)
        ptxas = [str(find_toolchain().tool("ptxas")), f"--gpu-name={build.target.name}"]
        run_tool([*ptxas, *build.settings.flags, build.source, "-o", cubin], build.source)
    else:
        cubin = device_code(build.source, build.target, build.settings).output
    rows = []
    for code in inspect_binary(cubin).code_objects:
        listing = code.instructions()
        for kernel in code.kernels:
            operations = Counter(found.operation for found in listing.get(kernel.symbol, ()))
            sizes = (kernel.code_bytes, kernel.vgprs, kernel.scratch_bytes)
            rows.append(
                Row(
                    build.variant,
                    code.arch,
                    kernel.name,
                    kernel.code_hash,
                    *sizes,
                    dict(operations),
                )
            )
    if not rows:
        raise WorkbenchError(f"{build.source.name} has no kernel to compare")
    return rows


def _timings(builds: Sequence[_Build], args: Sequence[str], pattern: str) -> dict[str, float]:
    """The variants take turns, so that a drifting clock or temperature affects all alike."""
    try:
        printed = re.compile(pattern)
    except re.error as error:
        raise WorkbenchError(f"'{pattern}' is not a regular expression: {error}") from None
    programs: dict[str, tuple[Executable, Settings]] = {}
    for build in builds:
        if build.source.suffix == ".ptx":
            raise WorkbenchError("a PTX file has no host code to time")
        settings = replace(build.settings, runner="gpu")
        backend = choose_backend(build.target, settings)
        program = backend.build([build.source], build.target, settings, record=False)
        programs[f"{build.variant} on {build.target.name}"] = program, settings
    times: dict[str, list[float]] = {name: [] for name in programs}
    for _ in range(ROUNDS):
        for name, (program, settings) in programs.items():
            process = program(args, settings, conditions=Conditions()).process
            if process.status != 0:
                raise WorkbenchError(
                    f"'{name}' {process.abnormal_end or 'failed'}: {process.stderr}"
                )
            times[name].append(
                _printed_time(printed, process.stdout) if pattern else process.seconds
            )
    return {name: statistics.median(own) for name, own in times.items()}


def _printed_time(pattern: re.Pattern[str], output: str) -> float:
    found = pattern.search(output)
    try:
        return float(found[pattern.groups] if found else "")
    except ValueError:
        raise WorkbenchError(
            f"the program printed no number where '{pattern.pattern}' fits"
        ) from None
