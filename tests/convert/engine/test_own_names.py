"""The user's own names stay, even where CUDA has the same one. `@name` marks CUDA's."""

import re

import pytest

from workbench.analysis import libclang

WITHOUT_A_PARSE = [
    'const char *s = "cudaMalloc"; // cudaFree\nauto r = R"(cudaFree)"; auto e = @cudaSuccess;',
    "int cudaStatus, my_cudaFree, cudaFree2; @cudaError_t f();",
    "#define CHECK(call) if ((call) != @cudaSuccess) return @cudaErrorUnknown",
    "#define TWICE(cudaSuccess) cudaSuccess + cudaSuccess\nauto e = @cudaSuccess;",
    "#if 0\n@cudaStream_t s;\n#endif",
    "template <class T> auto f(T *p) { return @cudaMalloc(&p, sizeof(T)); }",
    "int f(int cudaFree) { return cudaFree; }\nauto g(void *p) { return @cudaFree(p); }",
    "auto f() { { int cudaSuccess = 1; (void)cudaSuccess; } return @cudaSuccess; }",
    "#define cudaFree(p) (n++, @cudaFree(p))\nint n; auto f(void *p) { return cudaFree(p); }",
    "auto f() { @cudaError_t cudaError = @cudaFree(0); return cudaError; }",
    "#if 0\n#define cudaFree(p) 0\n#endif\nauto f(void *p) { return @cudaFree(p); }",
]

WITH_A_PARSE = """
// größe
#define CALL(x) x
struct Pool { int cudaMalloc(int n) { return n; } int twice() { return cudaMalloc(2); } };
namespace own { enum { cudaSuccess }; int f() { return cudaSuccess; } }
struct Buffer { void *p; };
auto cudaFree(Buffer &b) { return @cudaFree(b.p); }
auto f(Pool pool, Buffer buffer, void *p) {
  CALL(pool.cudaMalloc(own::cudaSuccess));
  (void)cudaFree(buffer);
  return CALL(@cudaMalloc(&p, 1)) == @cudaSuccess;
}
typedef struct @CUstream_st *@cudaStream_t;
"""


def expect(port, marked):
    converted = port(marked.replace("@", "")).main.converted
    expected = re.sub("@cuda", "hip", marked).replace("@CUstream_st", "ihipStream_t")
    assert converted.replace("#include <hip/hip_runtime.h>\n", "") == expected


@pytest.mark.parametrize("marked", WITHOUT_A_PARSE)
def test_tokens_decide(port, marked, monkeypatch):
    monkeypatch.setattr(libclang, "parse", None)
    expect(port, marked)


def test_the_tree_decides(port):
    expect(port, WITH_A_PARSE)


def test_a_guess_in_a_macro_is_reported(port):
    conversion = port(
        "auto cudaMalloc(int n) { return n; }\n"
        "#define OWN cudaMalloc(1)\n"
        "#define THEIRS(p) cudaMalloc(&p, 1)\n"
    )
    assert "OWN cudaMalloc(1)" in conversion.main.converted
    assert "THEIRS(p) hipMalloc(&p, 1)" in conversion.main.converted
    assert [(found.line, found.severity) for found in conversion.findings] == [
        (2, "warning"),
        (3, "warning"),
    ]


def test_a_file_that_does_not_parse_still_converts(port):
    text = "struct S { int cudaFree; };\nvoid f(S s, U u) { s.cudaFree = ; g(cudaMalloc(&u, 1);"
    converted = port(text).main.converted
    assert "s.cudaFree" in converted and "hipMalloc(&u" in converted
