"""Test this machine by using it, and say how to mend what does not work."""

import platform
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from workbench import api
from workbench.errors import WorkbenchError
from workbench.settings import Settings
from workbench.toolchain import locate
from workbench.toolchain.cache import cache_dir
from workbench.toolchain.process import run_process
from workbench.toolchain.requirements import missing_specs

_SET_UP = "run `workbench setup`"
_PROGRAM = r"""
#include <cstdio>
__global__ void count(int *total) { atomicAdd(total, __shfl_xor_sync(0xffffffff, threadIdx.x, 1)); }
int main() {
  int *total, result = 0;
  cudaMalloc(&total, sizeof result);
  cudaMemset(total, 0, sizeof result);
  count<<<1, 64>>>(total);
  cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
  printf("%d\n", result);
}
"""
_OPTIONAL_TOOLS = {
    "git": "merging hand edits into a converted project",
    "cmake": "building a converted CMake project (3.21 or later)",
}


@dataclass(frozen=True)
class Check:
    name: str
    state: Literal["ok", "note", "FAILED"]
    detail: str


def examine() -> Iterator[Check]:
    basics = [
        _try("compilers", _compilers, _SET_UP),
        _try("ROCm", _rocm, f"{_SET_UP}, or set ROCM_PATH to an installed ROCm 7"),
        _try("cache", _cache, "set WORKBENCH_CACHE to a folder that you can write in"),
    ]
    yield from basics
    yield from _newer_rocm()
    if all(check.state == "ok" for check in basics):
        afresh = f"delete {cache_dir()} and {locate.home()}, then {_SET_UP}"
        with tempfile.TemporaryDirectory(prefix="workbench-") as scratch:
            source = Path(scratch) / "count.cu"
            source.write_text(_PROGRAM)
            yield _try("compile", partial(_compile, source), afresh)
            yield _try("run", partial(_verify, source), afresh)
    yield _try("JupyterLab", _extension, "install the package again: `make setup` or pip")
    for tool, use in _OPTIONAL_TOOLS.items():
        if not shutil.which(tool):
            yield Check(tool, "note", f"not found; install it for {use}")


def _try(name: str, test: Callable[[], str], remedy: str) -> Check:
    try:
        return Check(name, "ok", test())
    except (WorkbenchError, OSError) as error:
        return Check(name, "FAILED", f"{error}. To mend it, {remedy}.")


def _compilers() -> str:
    prefix = locate.active_conda_prefix() or locate.own_conda_prefix()
    if not prefix:
        raise WorkbenchError(f"not installed in {locate.home()} ({platform.platform()})")
    if missing := missing_specs(prefix):
        raise WorkbenchError(f"{prefix} lacks {', '.join(missing)}")
    result = run_process([prefix / "bin/clang++", "--version"], timeout=60)
    if result.status != 0:
        raise WorkbenchError(
            f"clang does not start: {result.abnormal_end or result.stderr.strip()}"
        )
    return f"{result.stdout.partition('(')[0].strip()} and the CUDA headers, in {prefix}"


def _rocm() -> str:
    rocm = locate.installed_rocm() or locate.own_rocm()
    unusable = [
        root for root in locate.rocm_candidates() if root.exists() and not locate.rocm_at(root)
    ]
    remark = (
        f" ({unusable[0]} is not a ROCm 7 with HIP's headers and libraries)" if unusable else ""
    )
    if not rocm:
        raise WorkbenchError(f"not installed in {locate.home()}{remark}")
    ability = "can run programs on a GPU" if rocm.can_run else "for compiling and linking"
    return f"{rocm.version} in {rocm.root}, {ability}{remark}"


def _newer_rocm() -> Iterator[Check]:
    tested = ".".join(map(str, locate.TESTED_ROCM))
    for root in dict.fromkeys(locate.rocm_candidates()):
        if (version := locate.hip_version(root)) and version > locate.TESTED_ROCM:
            use = "it is used all the same" if locate.rocm_at(root) else "it is not used"
            found = f"{root} has HIP {version[0]}.{version[1]}"
            yield Check("ROCm", "note", f"{found}, newer than the {tested} that was tested; {use}")


def _cache() -> str:
    cache_dir().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache_dir()):
        return f"{cache_dir()}, with {shutil.disk_usage(cache_dir()).free >> 30} GiB free"


def _compile(source: Path) -> str:
    api.compile(source, source.with_suffix(""), settings=Settings())
    code = api.inspect(source.with_suffix("")).code_objects
    if not code or not code[0].kernels:
        raise WorkbenchError("the program has no kernel in it")
    return f"converted a kernel and compiled it for {code[0].arch}"


def _verify(source: Path) -> str:
    report = api.verify(source, settings=Settings())
    if not report.ok:
        raise WorkbenchError(str(report))
    return f"a kernel and its port match: {'; '.join(report.targets[0].steps)}"


def _extension() -> str:
    from jupyter_core.paths import jupyter_path

    manifests = (
        Path(folder).glob("*workbench*/package.json") for folder in jupyter_path("labextensions")
    )
    found = next((path for paths in manifests for path in paths), None)
    if not found:
        raise WorkbenchError("the extension is not installed")
    return f"the extension is in {found.parent}"
