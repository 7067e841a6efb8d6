"""Errors land on the user's own lines, and precompiled headers change no meaning."""

import pytest

from workbench.settings import Settings
from workbench.targets import get_target
from workbench.toolchain.compile import compile_program
from workbench.toolchain.diagnostics import CompileError
from workbench.toolchain.passes import pass_command, run_pass
from workbench.toolchain.precompiled import precompiled_header_flags

RUNTIME = "#include <hip/hip_runtime.h>\n"
MAIN = "int main() {}\n"

FAULTS = {
    "template in a system header": (
        "gfx942",
        "__global__ void k(int* o) {\n"
        "  *o = __shfl_sync(0xffffffff, *o, 0); // here\n"
        "  *o = __any_sync(0xffffffff, *o); // here\n}\n",
    ),
    "macro": ("gfx942", "#define BAD(x) x.none\nint f(int i) {\n  return BAD(i); // here\n}\n"),
    "broken system header": (
        "gfx942",
        "#define splice_after 1 // here\n#include <forward_list> // here\n",
    ),
    "inline PTX on AMD": (
        "gfx942",
        '__global__ void k() {\n  asm volatile("membar.gl;"); // here\n}\n',
    ),
    "shared memory on AMD": (
        "gfx942",
        "\n__global__ void big(char* o) { // here\n"
        "  __shared__ char s[70000]; s[*o] = 1; __syncthreads(); *o = s[o[1]];\n}\n",
    ),
    "undefined device function": (
        "gfx942",
        "__device__ int absent(int);\n__global__ void k(int* o) {\n  *o = absent(1); // here\n}\n",
    ),
    "undefined host function": (
        "gfx942",
        "namespace n { int absent(int); }\nint f() {\n  return n::absent(1); // here\n}\n",
    ),
    "unknown PTX": (
        "sm_80",
        '// frob\n__global__ void k() {\n  asm volatile("frob.gl;"); // here\n}\n',
    ),
    "shared memory on NVIDIA": (
        "sm_80",
        "\ntemplate <int N> __global__ void big(char* o) { // here\n"
        "  __shared__ char s[N]; s[*o] = 1; __syncthreads(); *o = s[o[1]];\n}\n"
        "template __global__ void big<70000>(char*);\n",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_errors_land_on_their_lines(tmp_path, name):
    arch, text = FAULTS[name]
    text = (RUNTIME if arch.startswith("gfx") else "") + text + MAIN
    source = tmp_path / "a.cu"
    source.write_text(text)
    with pytest.raises(CompileError) as caught:
        compile_program([source], [get_target(arch)], Settings(), tmp_path / "a")
    marked = {n for n, line in enumerate(text.splitlines(), 1) if line.endswith("// here")}
    places = {(found.path, found.line) for found in caught.value.findings}
    assert places == {(str(source), line) for line in marked}, caught.value.log


def host_ir(tmp_path, text, flags=(), **settings):
    source = tmp_path / "a.hip"
    source.write_text(text)
    flags = ["-S", "-emit-llvm", *flags]
    result = run_pass(source, get_target("gfx942"), "host", flags, Settings(**settings))
    return result.output.read_text()


def test_a_macro_before_the_runtime_header_reaches_it(tmp_path):
    call = "int f() { return hipStreamSynchronize(0); }\n"
    macro = "HIP_API_PER_THREAD_DEFAULT_STREAM"
    assert "hipStreamSynchronize_spt" not in host_ir(tmp_path, RUNTIME + call)
    assert "hipStreamSynchronize_spt" in host_ir(tmp_path, f"#define {macro}\n{RUNTIME}{call}")
    assert "hipStreamSynchronize_spt" in host_ir(tmp_path, RUNTIME + call, [f"-D{macro}"])


def test_macros_that_no_header_reads_share_one_precompiled_header(tmp_path):
    def header(*defines):
        settings, target = Settings(defines=defines), get_target("gfx942")
        command = pass_command(tmp_path / "a.hip", target, "host", settings)
        return precompiled_header_flags(command, target, RUNTIME, settings)[-1]

    read = "HIP_DISABLE_WARP_SYNC_BUILTINS"
    assert header() == header("OWN_SIZE=4711") != header(read) == header("OWN_SIZE", read)
    assert "4711" in host_ir(tmp_path, RUNTIME + "int size = OWN_SIZE;", defines=("OWN_SIZE=4711",))


def test_a_file_without_the_runtime_header_does_not_get_it(tmp_path):
    with pytest.raises(CompileError, match="hipFree"):
        host_ir(tmp_path, f"#if 0\n{RUNTIME}#endif\nint f() {{ return hipFree(0); }}\n")


def test_the_users_folders_hide_precompiled_headers(tmp_path):
    own = tmp_path / "own" / "hip" / "hip_version.h"
    own.parent.mkdir(parents=True)
    own.write_text("#include_next <hip/hip_version.h>\n#define MINE 4711\n")
    text = RUNTIME + "int f() { return MINE; }\n"
    assert "4711" in host_ir(tmp_path, text, include_dirs=(str(own.parents[1]),))
    own.write_text(own.read_text().replace("4711", "4712"))
    assert "4712" in host_ir(tmp_path, text, include_dirs=(str(own.parents[1]),))


def test_a_local_class_in_a_kernel_template_compiles(tmp_path):
    """With a precompiled header, clang finds errors in the standard library here."""
    kernel = (
        "template <class T> __global__ void k() { struct L { __device__ L() {} } local; }\n"
        "template __global__ void k<int>();\n"
    )
    assert "__device_stub__k" in host_ir(tmp_path, RUNTIME + kernel)
