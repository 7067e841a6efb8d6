"""CUDA that nvcc accepts compiles with clang, unchanged."""

import pytest

from workbench.settings import Settings
from workbench.targets import get_target
from workbench.toolchain.diagnostics import CompileError
from workbench.toolchain.dialect.text import join_chevrons, respell
from workbench.toolchain.passes import run_pass

SM_80 = get_target("sm_80")

LENIENT = r"""
#if __GNUC__ < 6 || (__GNUC__ == 6 && __GNUC_MINOR__ < 3)  // Too old.
  #error GCC 6.3 is needed
#endif
#if __CUDACC__ != 1
#error
#endif
template <class T> struct Base { __device__ T twice(T x) { return 2 * x; } };
template <class T> struct Derived : Base<T> { __device__ T use(T x) { return twice(x); } };
__global__ void derived(int* out) { *out = Derived<int>().use(*out); }
#define WRAP template <typename... Ts>\
  constexpr auto wrap() noexcept -> int { return 0; }
WRAP
template <class K, class V> constexpr int wrap() { return 2; }
static_assert(wrap<int, int>() == 2 && wrap<int>() == 0, "");
struct Range { int low = 1000; __device__ ~Range() { low = 0; } };
__shared__ Range everywhere[4];
template <class T> __global__ void objects(int* out) {
  static __shared__ T first[2][2], second;
  Range __shared__ third;
  auto set = [=](int i) { first[i][0].low = i; };
  set(*out);
  *out = first[0][0].low + second.low + third.low + everywhere[1].low + sizeof first;
}
template __global__ void objects<Range>(int*);

struct Member {
  __host__ __device__ int both();
  __device__ int device();
  __device__ int Member::qualified() { return 1; }
};
int Member::both() { return 1; }
int Member::device() { return threadIdx.x; }
int widened();
__host__ __device__ int widened() { return 2; }
template <class T> __device__ T special(T) { return 0; }
template <> int special<int>(int) { return threadIdx.x; }
#ifdef __CUDA_ARCH__
inline __device__ int only_there(int i) { return i; }
#endif
__device__ float doubled(float), doubled(double);
#ifdef __CUDA_ARCH__
inline __device__ int doubled(int i) { return 2 * i; }
#endif
__global__ void calls_it(int* out) { *out = only_there(1) + doubled(1); }
#define ON_HOST __host__
#define BOTH ON_HOST __device__
template <class T> inline BOTH float rounded(T);
#ifdef __CUDA_ARCH__
template <> inline __device__ float rounded(int i) { return __int2float_rz(i); }
#endif

#define DECLARE template <class T> \
  __device__ T cast(int)
DECLARE;
#define SPECIALISE(T) template <> BOTH inline T cast<T>(int i) { return i; }
SPECIALISE(short)

#define LANE(x) asm("mov.u32 %0, %laneid;" : "=r"(x))
__managed__ int managed;
__global__ void statements(int* out, long* wide, float4* vectors) {
  extern __shared__ float dynamic[16];
  register int i = *out;
  typeof(i) j = Member().both() + Member().device() + widened();
  float narrowed[] = {i, j};
#pragma unroll
  out[0] = narrowed[i] + dynamic[0] + managed + special(1);
#pragma unroll 0
  for (int k = 0; k < i; k++) out[k]++;
  switch (i) {
    case 1: int a = 3; int b = 4; out[1] = a + b; break;
    case 2: int c = 5; out[2] = c; break;
    default: break;
  }
  asm("{ .reg .pred %p; setp.eq.u32 %p, %1, 0; mov.u32 %0, %%warpid; }" : "=r"(j) : "r"(i));
  LANE(i);
  __stcs(wide, __ldca(wide) + __ldcg(wide) + __ldcv(wide) + __ldlu(out) + i + j);
  __stwb(vectors, __ldca(vectors + 1));
  __stcg(out, 1u);
  atomicCAS((unsigned short*)out, 1, 2);
}

#if !defined(__NVCC__) || __CUDACC_VER_MAJOR__ < 12
#error not nvcc
#endif
using namespace std;
int main() {
  static_assert(sizeof(min(1LL, 2LL)) == 8 && sizeof(max(1.f, 2.0)) == 8, "");
  assert(isdigit('1') && time(0) && !isnan(1.f) && numeric_limits<int>::max());
  printf("%d %u %g %lld\n", max(1, 2), min(1, 2u), min(1.f, 2.f), llmin(1, 2));
  statements << <1, (4 >> 1) >> > (0, 0, 0);
}
"""


def compile_both_sides(source, settings=Settings()):  # noqa: B008
    run_pass(source, SM_80, "host", ["-S"], settings)
    return run_pass(source, SM_80, "device", ["-c"], settings)


def test_what_nvcc_lets_pass_compiles(tmp_path):
    source = tmp_path / "lenient.cu"
    source.write_text(LENIENT)
    result = compile_both_sides(source)
    assert b"statements" in result.output.read_bytes()
    assert source.read_text() == LENIENT
    assert any("__managed__" in warning.message for warning in result.warnings)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-8-sig", "gbk"])
def test_headers_are_mended_in_any_encoding(tmp_path, encoding):
    header = tmp_path / "my include" / "launch.cuh"
    header.parent.mkdir()
    header.write_bytes(
        "struct S { int a = 1; };\r\n"
        "/* 核 */ __global__ void k(int* o) { __shared__ S s; *o = s.a; }\r\n"
        "inline void launch() { k << <1, 1 >> > (0); }\r\n".encode(encoding)
    )
    source = tmp_path / "main.cu"
    source.write_bytes("#include <launch.cuh>\nint main() { launch(); }".encode(encoding))
    settings = Settings(include_dirs=(str(header.parent),))
    assert set(compile_both_sides(source, settings).inputs) == {source, header}

    header.write_bytes("\nvoid launch() { missing << <1, 1 >> > (); }\n".encode(encoding))
    with pytest.raises(CompileError) as caught:
        compile_both_sides(source, settings)
    assert [(f.path, f.line, f.column) for f in caught.value.findings] == [(str(header), 2, 17)]


def test_a_header_named_by_a_macro_is_mended(tmp_path):
    (tmp_path / "k.h").write_text("__global__ void k() {}\nvoid f() { k << <1, 1 >> > (); }\n")
    source = tmp_path / "main.cu"
    source.write_text('#define NAME "k.h"\n#include NAME\n')
    assert tmp_path / "k.h" in compile_both_sides(source).inputs


def test_the_build_may_define_names_that_only_clangs_headers_have(tmp_path):
    source = tmp_path / "sized.cu"
    source.write_text("static_assert(N == 256 && X == 2);\n")
    compile_both_sides(source, Settings(defines=("N=256", "X=2")))


def test_a_wrong_method_of_a_template_is_an_error_only_once_it_is_used(tmp_path):
    source = tmp_path / "method.cu"
    text = "template <class T> struct S {\n  int size() { return this->count; }\n};\nS<int> s;\n"
    source.write_text(text)
    compile_both_sides(source)
    source.write_text(f"{text}int size = s.size();\n")
    with pytest.raises(CompileError, match="no member named 'count'") as caught:
        compile_both_sides(source)
    assert caught.value.findings[0].line == 2


def test_what_nvcc_rejects_stays_an_error(tmp_path):
    source = tmp_path / "wrong.cu"
    source.write_text(
        "struct S { int a = 1; };\n"
        "__global__ void k() {\n"
        "  __shared__ S fine;\n"
        "  __shared__ int initialised = 0;\n"
        "}\n"
        "void k() {}\n"
    )
    with pytest.raises(CompileError) as caught:
        compile_both_sides(source)
    assert [found.line for found in caught.value.findings] == [4, 6]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("k << <1, 2 >> > (x);", "k <<< 1, 2  >>> (x);"),
        ("// c\rk<<<1, 2>> >(x);", "// c\rk<<<1, 2 >>>(x);"),
        ("k<<<1, 2>> >(x);", "k<<<1, 2 >>>(x);"),
        ("k<T> << <n >> 1, f<a<b<c>>>() >> >(x);", "k<T> <<< n >> 1, f<a<b<c>>>()  >>>(x);"),
        ("k <<\n <1, 2 >> /**/ > ();", "k <<<\n 1, 2  /**/ >>> ();"),
        (
            "#define L(n) << <n, 1 >> >\nA<B<C<D> > > x;",
            "#define L(n) <<< n, 1  >>>\nA<B<C<D> > > x;",
        ),
    ],
)
def test_chevrons_join_and_offsets_stay(before, after):
    assert join_chevrons(before) == after


@pytest.mark.parametrize(
    "text",
    [
        "friend S& operator<< <A<B<C>> >(S&, T);",
        'puts("k << <1, 2 >> > ()"); // k << <1, 2 >> > ()',
        'R"(" k << <1, 2 >> > ())";',
        "A<B<C<D>> > x = y << 1;",
        "#if defined(__NVCC__) || (defined(__clang__) && defined(__CUDA__))",
    ],
)
def test_look_alikes_stay(text):
    assert respell(text) == text
