import subprocess
from pathlib import Path

import pytest

from workbench.convert import convert
from workbench.settings import Settings
from workbench.toolchain.commands import cxx_command

CASES = sorted((Path(__file__).parents[2] / "cases/port").glob("*.cu"))
AWKWARD = """#include <cuda_runtime.h>
#define SUM(x) \\
  __shfl_down_sync(~0u, x, 1)
#define CHECK(call) (void)(call)
struct Pool { int cudaFree; };
#ifndef __DRIVER_TYPES_H__
#error no runtime
#elif __CUDA_ARCH__ >= 700
__device__ int lanes() { return /* spans
  lines */ warpSize; }
#endif
__global__ void kernel(int *p) { *p = SUM(*p); }
void f(cudaEvent_t event, Pool pool) {
  CHECK(cudaEventCreate(&event,
                        pool.cudaFree));
  cudaFree(0);
}"""


def seen_by_nvcc(text):
    """The preprocessed tokens, with each `#include` left as a word."""
    defines = [
        "-D__CUDACC__",
        "-D__CUDA_ARCH__=800",
        "-DCUDART_VERSION=12090",
        "-D__DRIVER_TYPES_H__",
    ]
    command = [*cxx_command(), "-xc++", "-E", "-P", "-w", *defines, "-"]
    text = text.replace("#include", "include").replace("__LINE__", "0")
    return subprocess.run(
        command, input=text, capture_output=True, text=True, check=True
    ).stdout.split()


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_nvcc_reads_the_same_tokens_and_a_second_pass_changes_nothing(case, port):
    file = convert(case, Settings(enable=("one-source",))).main
    assert file.name == case.name
    assert seen_by_nvcc(file.converted) == seen_by_nvcc(file.source)
    for enable in ((), ("one-source",)):
        assert port(file.converted, enable=enable).main.converted == file.converted


def test_awkward_places_build_for_both(port, compile_port):
    conversion = port(AWKWARD, enable=("one-source",))
    assert seen_by_nvcc(conversion.main.converted) == seen_by_nvcc(AWKWARD)
    assert "#define cudaEvent_t hipEvent_t" in conversion.main.converted
    assert "#define cudaFree" not in conversion.main.converted
    assert compile_port(conversion) == ()


def test_a_header_with_no_cuda_stays(port):
    conversion = port('#include "x.h"', files={"x.h": "int x;\n"}, enable=("one-source",))
    assert conversion.files[1].converted == "int x;\n"


def test_hip_input_gets_a_warning(port):
    (finding,) = port("#include <hip/hip_runtime.h>", enable=("one-source",)).findings
    assert finding.rule == "one-source"
