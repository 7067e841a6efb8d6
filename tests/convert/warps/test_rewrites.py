import pytest


def kernel(body):
    return f"__global__ void k(int* p, int v) {{\n  {body}\n}}\n"


def edited_by(conversion, rule):
    return [edit for file in conversion.files for edit in file.edits if edit.rule == rule]


@pytest.mark.parametrize(
    ("before", "after", "header"),
    [
        ("*p = __shfl_sync(~0u, v, 3);", "*p = cuda_compat::shfl_sync(~0u, v, 3);", "warp.h"),
        ("*p = ::__ballot_sync(1, v);", "*p = ::cuda_compat::ballot_sync(1, v);", "warp.h"),
        (
            "__syncwarp(__activemask());",
            "cuda_compat::syncwarp(cuda_compat::activemask());",
            "warp.h",
        ),
        ("*p = v % warpSize;", "*p = v % cuda_compat::warp_size;", "warp_size.h"),
        ("*p = __match_any_sync(1, v);", "*p = cuda_compat::match_any_sync(1, v);", "warp_match.h"),
        (
            "*p = __reduce_or_sync(1, v);",
            "*p = cuda_compat::reduce_or_sync(1, v);",
            "warp_reduce.h",
        ),
        ("*p = __shfl_xor(v, 1);", "*p = cuda_compat::shfl_xor(v, 1);", "warp_legacy.h"),
    ],
)
def test_warp_functions_become_logical(port, before, after, header):
    conversion = port(kernel(before))
    assert after in conversion.main.converted
    assert f'#include "cuda_compat/{header}"' in conversion.main.converted
    assert f"cuda_compat/{header}" in conversion.support_headers
    assert port(conversion.main.converted, "a.hip").main.converted == conversion.main.converted


def test_macros_and_dead_branches_are_converted(port):
    text = (
        "#define DOWN(v) __shfl_down_sync(~0u, v, warpSize / 2)\n#if 0\nint n = warpSize;\n#endif\n"
    )
    converted = port(text).main.converted
    assert "cuda_compat::shfl_down_sync(~0u, v, cuda_compat::warp_size / 2)" in converted
    assert "int n = cuda_compat::warp_size;" in converted


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("int n = a.warpSize;", "int n = cuda_compat::logical_warp_size(a.warpSize);"),
        (
            "int n = 4 * b[i + 1].warpSize;",
            "4 * cuda_compat::logical_warp_size(b[i + 1].warpSize);",
        ),
        ("if (i) (*b).warpSize + 1;", "if (i) cuda_compat::logical_warp_size((*b).warpSize) + 1;"),
        ("int n = i & b->warpSize;", "i & cuda_compat::logical_warp_size(b->warpSize);"),
        (
            "int warpSize = a.warpSize;",
            "int warpSize = cuda_compat::logical_warp_size(a.warpSize);",
        ),
        (
            "cudaDeviceGetAttribute(&i, cudaDevAttrWarpSize, 0);",
            "cuda_compat::device_get_attribute(&i, hipDeviceAttributeWarpSize, 0);",
        ),
    ],
)
def test_host_code_sees_32_lanes(port, before, after):
    text = f"void f(cudaDeviceProp a, cudaDeviceProp* b, int i) {{\n  {before}\n}}\n"
    assert after in port(text).main.converted


@pytest.mark.parametrize(
    "text",
    [
        kernel("__syncwarp();"),
        kernel('printf("warpSize __shfl_sync"); // __ballot_sync(warpSize)'),
        kernel("const int warpSize = 16; *p = v % warpSize;"),
        "struct Plan { int warpSize; };\nint f(Plan plan) { return plan.warpSize; }\n",
        "void f(cudaDeviceProp a) { a.warpSize = 0; }\n",
        "void f(int n) { cudaDeviceGetAttribute(&n, cudaDevAttrMultiProcessorCount, 0); }\n",
        "#ifdef __HIP_PLATFORM_AMD__\n#define SWAP(v) __shfl_xor(v, 32)\n#endif\n",
        "#if !defined(USE_ROCM)\n#else\n#define SWAP(v) __shfl_xor(v, warpSize / 2)\n#endif\n",
        "#include <hip/hip_runtime.h>\n" + kernel("*p = __shfl(v, warpSize - 1);"),
    ],
)
def test_look_alikes_stay_plain_hip(port, text):
    conversion = port(text)
    assert not edited_by(conversion, "logical-warps")
    assert not [name for name in conversion.support_headers if "warp" in name]


def test_own_overloads_of_a_shuffle_are_kept_and_chosen(port):
    text = """
struct C { int a; };
__device__ C __shfl_sync(unsigned m, C v, int n) { return {__shfl_sync(m, v.a, n)}; }
#define FIRST(v) __shfl_sync(-1, v, 0)
__global__ void k(C* c) { *c = __shfl_sync(-1, *c, 1); }
"""
    converted = port(text).main.converted
    assert "C __shfl_sync(unsigned m, C v, int n) { return {cuda_compat::shfl_sync(m" in converted
    assert "#define FIRST(v) cuda_compat::shfl_sync(-1, v, 0)" in converted
    assert "*c = __shfl_sync(static_cast<unsigned>(-1), *c, 1);" in converted


def test_a_branch_for_amd_beside_converted_code_is_reported(check_marks):
    text = """
#ifdef __HIP_PLATFORM_AMD__
#define SWAP(v) __shfl_xor(v, 32) // warning 64
#endif
__global__ void k(int* p) { *p = warpSize; }
"""
    check_marks("logical-warps", text)


def test_with_the_rule_off_calls_stay_and_findings_say_why(port):
    text = kernel("*p = __shfl_down_sync(0xffffffff, v, warpSize / 2);")
    conversion = port(text, disable=("logical-warps",), arch=("gfx942", "gfx1100"))
    assert "*p = __shfl_down_sync(0xffffffff, v, warpSize / 2);" in conversion.main.converted
    [finding] = conversion.findings
    assert (finding.line, finding.severity) == (2, "error")
    assert "gfx942, gfx1100" in finding.message
    assert "enable logical-warps" in finding.message
    assert not port(text).findings


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("cub::WarpReduce<int>", "hipcub::WarpReduce<int, 32>"),
        ("cub::WarpScan<Pair<int, int>>", "hipcub::WarpScan<Pair<int, int>, 32>"),
        ("Box<cub::WarpScan<int>>", "Box<hipcub::WarpScan<int, 32>>"),
        ("cub::WarpLoad<int, 4>", "hipcub::WarpLoad<int, 4, hipcub::WARP_LOAD_DIRECT, 32>"),
        ("cub::WarpReduce<int, 16>", "hipcub::WarpReduce<int, 16>"),
        ("cub::BlockReduce<int, 128>", "hipcub::BlockReduce<int, 128>"),
        ("mine::WarpReduce<int>", "mine::WarpReduce<int>"),
        ("decltype(cub::LaneId())", "decltype(cuda_compat::LaneId())"),
        ("int[CUB_PTX_WARP_THREADS]", "int[32]"),
        (
            "cub::BlockLoad<int, 96, 2, cub::BLOCK_LOAD_WARP_TRANSPOSE>",
            "hipcub::BlockLoad<int, 96, 2, hipcub::BLOCK_LOAD_TRANSPOSE>",
        ),
        (
            "cub::BlockLoad<int, 128, 2, cub::BLOCK_LOAD_WARP_TRANSPOSE>",
            "hipcub::BlockLoad<int, 128, 2, hipcub::BLOCK_LOAD_WARP_TRANSPOSE>",
        ),
    ],
)
def test_cub_gets_the_width_of_a_warp(port, before, after):
    converted = port(f"#include <cub/cub.cuh>\nusing T = {before};\n").main.converted
    assert f"using T = {after};" in converted


def test_cub_through_a_using_directive(port):
    text = "#include <cub/cub.cuh>\nusing namespace cub;\ntypedef WarpScan<int> Scan;\n"
    assert "WarpScan<int, 32> Scan" in port(text).main.converted
    assert not edited_by(port(text, disable=("logical-warps",)), "cub-warps")


def test_cub_warps_of_odd_sizes_are_reported(check_marks):
    check_marks(
        "cub-warps", "#include <cub/cub.cuh>\nusing R = cub::WarpReduce<int, 7>; // error 64\n"
    )


GROUPS = "#include <cooperative_groups.h>\nnamespace cg = cooperative_groups;\n"


def test_a_block_as_a_group_needs_no_support_header(port):
    conversion = port(GROUPS + kernel("cg::sync(cg::this_thread_block());"))
    assert "#include <hip/hip_cooperative_groups.h>" in conversion.main.converted
    assert not conversion.support_headers


def test_tiles_and_headers_get_our_groups(port):
    tiled = port(GROUPS + kernel("cg::tiled_partition<32>(cg::this_thread_block()).sync();"))
    assert '#include "cuda_compat/cooperative_groups.h"' in tiled.main.converted
    header = port('#include "lib/groups.h"\n', files={"lib/groups.h": GROUPS}).files[1]
    assert '#include "../cuda_compat/cooperative_groups.h"' in header.converted


def test_clusters_are_reported(port):
    [finding] = port(GROUPS + kernel("cg::this_cluster().sync();")).findings
    assert (finding.line, finding.severity) == (4, "error")
    assert "clusters" in finding.message


def test_wmma_gets_its_header_and_a_note(port):
    conversion = port("#include <mma.h>\n")
    assert '#include "cuda_compat/wmma.h"' in conversion.main.converted
    assert ["rocWMMA" in finding.message for finding in conversion.findings] == [True]
    assert not port("#include <mma.h>\n", arch=("gfx1030",)).findings


@pytest.mark.parametrize(
    ("rule", "name"), [("wmma", "mma.h"), ("cooperative-groups", "cooperative_groups.h")]
)
def test_a_local_namesake_of_a_header_stays(port, rule, name):
    assert not edited_by(port(f'#include "{name}"\n', files={name: "int mine;\n"}), rule)
