"""The rules includes, local-headers, include-guards, missing-header and unused-status."""

import pytest

from workbench.libraries.headers import GUARDS, HIP_HEADERS
from workbench.toolchain.system_headers import is_on_system

RUNTIME = "#include <hip/hip_runtime.h>\n"
SOLVER = "#include <hipsolver/hipsolver.h>"


@pytest.mark.parametrize(
    ("source", "converted"),
    [
        ('#include <cstdio>\n#include "cuda_runtime.h"\n', f"#include <cstdio>\n{RUNTIME}"),
        ("// Licence\n\n#define N 1\n", f"// Licence\n\n{RUNTIME}#define N 1\n"),
        ("// Licence\n\n// About x.\nint x;\n", f"// Licence\n\n{RUNTIME}// About x.\nint x;\n"),
        ("/* a\n b */ int x;\n", f"{RUNTIME}/* a\n b */ int x;\n"),
        (
            "#ifndef G\n#define G\nint x;\n#endif\n",
            f"#ifndef G\n#define G\n{RUNTIME}int x;\n#endif\n",
        ),
        ("#include <cub/warp/warp_scan.cuh>", f"{RUNTIME}#include <hipcub/hipcub.hpp>"),
        ("#include <cuda.h>\n#include <cuda_runtime.h>\nint x;", f"{RUNTIME}int x;"),
        (
            "#if __has_include(<nccl.h>)\n#endif",
            f"{RUNTIME}#if __has_include(<rccl/rccl.h>)\n#endif",
        ),
        ("#define N 1\n#include <cuda_runtime.h>\n", f"{RUNTIME}#define N 1\n"),
        ("#include <cuda.h>\n  #include <math_functions.h> // sinf\n", f"{RUNTIME}  // sinf\n"),
        (f"{RUNTIME}#include <cuda.h>\n", RUNTIME),
        (
            "#if A\n#include <cusolverDn.h>\n#include <cusolverSp.h>\n#endif\n"
            "#include <cusolverRf.h>",
            f"{RUNTIME}#if A\n{SOLVER}\n#endif\n{SOLVER}",
        ),
        ("#include <thrust/sort.h>", f"{RUNTIME}#include <thrust/sort.h>"),
    ],
)
def test_includes(port, source, converted):
    assert port(source).main.converted == converted


@pytest.mark.parametrize("name", ["plain.cpp", "plain.h"])
def test_plain_cxx_gets_no_runtime(port, name):
    assert port("int f();\n", name=name).main.edits == ()


def test_a_local_namesake_of_a_cuda_header_stays(port):
    assert '#include "cuda.h"' in port('#include "cuda.h"', files={"cuda.h": ""}).main.converted


def test_every_replacement_header_exists():
    assert [name for name in HIP_HEADERS.values() if not is_on_system(name)] == []


def test_headers_from_other_folders_gather_by_the_output(port, compile_port, tmp_path):
    files = {
        "common/util.h": '#include "detail/types.h"\n',
        "common/detail/types.h": "using Stream = cudaStream_t;\n",
        "other/util.h": "using Event = cudaEvent_t;\n",
    }
    text = '#include <util.h>\n#include "../other/util.h"\nStream s; Event e;\n'
    conversion = port(text, "src/a.cu", files, include_dirs=(str(tmp_path / "common"),))
    assert [file.name for file in conversion.files[1:]] == [
        "util.h",
        "other/util.h",
        "detail/types.h",
    ]
    assert compile_port(conversion) == ()


def test_a_header_that_a_macro_names_is_followed(port, compile_port):
    text = '#define TYPES "x.h"\n#include TYPES\nStream s;'
    conversion = port(text, files={"x.h": "using Stream = cudaStream_t;"})
    assert "#include TYPES" in conversion.main.converted
    assert conversion.findings == () and compile_port(conversion) == ()


def test_with_local_headers_off_only_the_file_converts(port):
    conversion = port(
        '#include "x.h"', files={"x.h": "cudaStream_t s;"}, disable=("local-headers",)
    )
    assert len(conversion.files) == 1


def test_a_header_finds_its_support_header_from_its_own_folder(port, compile_port):
    files = {
        "sub/x.h": "#pragma once\n#ifdef __CUDACC__\ncudaGraphExecUpdateResultInfo x;\n#endif\n",
        "body.inl": "cudaGraphExecUpdateResultInfo y;\n",
    }
    conversion = port('#include "sub/x.h"\nvoid f() {\n#include "body.inl"\n}\n', files=files)
    main, header, body = (file.converted for file in conversion.files)
    assert '\n#include "../cuda_compat/graph_update.h"\ncuda_compat::' in header
    assert '"cuda_compat/graph_update.h"' in main and "#include" not in body
    assert compile_port(conversion) == ()


def test_each_guard_is_defined_in_the_port(port, compile_port):
    headers = """cuda.h cuda_bf16.h cuda_fp16.h cuda_gl_interop.h math_constants.h nvrtc.h cufft.h
        cuda_fp8.h cuComplex.h cublas_v2.h curand.h curand_kernel.h cusolverDn.h cusparse.h"""
    text = "".join(f"#include <{header}>\n" for header in headers.split())
    text += "".join(f"#if !defined({guard})\n#error {guard}\n#endif\n" for guard in GUARDS)
    compile_port(port(text))


@pytest.mark.parametrize(
    "text",
    [
        "#ifdef __cuda_cuda_h__\n#endif",
        "#define CURAND_H_\n#ifdef CURAND_H_\n#endif",
        "int CURAND_H_;",
    ],
)
def test_what_is_no_test_of_an_included_header_stays(port, text):
    assert port(text).main.converted == RUNTIME + text


@pytest.mark.parametrize(
    ("text", "severity", "advice"),
    [
        ('#include "none.h"', "error", "name its folder with -I"),
        ("#include <none.h>", "warning", "name its folder with -I"),
        ("#include <Windows.h>", "warning", "part of Windows"),
        ("#include <near.h>", "error", "/common"),
        ('#ifndef LITE\n#include "none.h"\n#endif', "error", "-D LITE"),
        ("#include CONFIG", "error", "-D CONFIG="),
        ("#include <cudnn.h>", "error", "MIOpen"),
        ("#include <cuda_vdpau_interop.h>", "error", "OpenGL"),
    ],
)
def test_a_missing_header_is_named_and_the_rest_converts(port, text, severity, advice):
    conversion = port(f"{text}\ncudaStream_t s;", "src/a.cu", {"common/near.h": ""})
    (finding,) = conversion.findings
    assert (finding.rule, finding.severity) == ("missing-header", severity)
    assert advice in finding.message
    assert "hipStream_t" in conversion.main.converted


@pytest.mark.parametrize(
    "text",
    [
        "#include <vector>\n#include <unistd.h>\n#include <stddef.h>\n#include <thrust/sort.h>",
        "#ifdef _WIN32\n#include <windows.h>\n#endif",
        "#if __has_include(<nvml.h>) && 1\n#include <nvml.h>\n#endif",
        "#ifdef WITH_CUDNN\n#include <cudnn.h>\n#endif",
    ],
)
def test_headers_that_are_found_or_not_needed(port, text):
    assert port(text).findings == ()


def test_unchecked_calls_compile_with_no_warning(port, compile_port):
    text = "#include <cstdio>\ncudaError_t own();\nvoid f() { if (1) cudaFree(0); own(); }\n"
    assert len(compile_port(port(text, disable=("unused-status",)))) == 2
    assert compile_port(port(text)) == ()


def test_checked_calls_need_no_pragma(port):
    text = "void f() { auto e = cudaFree(0); (void)cudaFree(0); if (cudaFree(0)) return; }"
    assert "#pragma" not in port(text).main.converted
