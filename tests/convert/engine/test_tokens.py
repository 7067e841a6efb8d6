from pathlib import Path

import pytest

from workbench.convert.identifiers import may_declare
from workbench.files import SourceText
from workbench.source.syntax import call_at, function_at, functions, launches
from workbench.source.tokens import SourceFile


def read(text):
    return SourceFile(Path("a.cu"), SourceText(text))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ('a /* b */ "c\\"d" // e \\\n f\ng', ["a", '"c\\"d"', "g"]),
        ('R"x(a)" \n b)x" c', ['R"x(a)" \n b)x"', "c"]),
        ("1'000 + 'x' + 1e-3f", ["1'000", "+", "'x'", "+", "1e-3f"]),
        ("#include <a/b.h> // c", ["#", "include", "<a/b.h>"]),
        ("#error don't\nx", ["#", "error", "don", "'", "t", "x"]),
        ("k<<<1, 2>>>(größe)", ["k", "<<<", "1", ",", "2", ">>>", "(", "größe", ")"]),
    ],
)
def test_tokens(text, tokens):
    assert [token.text for token in read(text).tokens] == tokens


def test_macro_bodies_and_branches_are_marked():
    file = read(
        "#ifndef G\n#define G\n#define F(x) \\\n body(x)\n#if A\na\n#else\nb\n#endif\nc\n#endif"
    )
    (body,), (a,), (b,), (c,) = map(file.named, ("body", "a", "b", "c"))
    assert body.in_macro_body and body.directive.parameters == ["x"]
    assert not file.named("F")[0].in_macro_body
    assert (a.branch.name, b.branch.name, c.branch) == ("if", "else", None)
    assert b.next is c


def test_brackets_pair_across_branches_that_each_open_one():
    file = read("#if A\nvoid f() {\n#else\nvoid f(int) {\n#endif\n}\nvoid g() {}")
    assert [function.name.text for function in functions(file)] == ["f", "g"]


@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        ("f()", []),
        ("f(a, g(b, c), {d, e})", ["a", "g(b, c)", "{d, e}"]),
        ("f(cast<a, b>(c), d)", ["cast<a, b>(c)", "d"]),
        ("f(a < b, c > d)", ["a < b", "c > d"]),
        ("f<int, 2>(a /* , */,\n b)", ["a", "b"]),
    ],
)
def test_arguments(call, arguments):
    assert [found.text for found in call_at(read(call).tokens[0]).arguments] == arguments


def test_launches():
    file = read("a<T><<<1, f(2, 3)>>>(x); b << <g, n >> > (); c << 1; operator<<<T>(s);")
    found = [
        (one.kernel.text, len(one.configuration), len(one.arguments)) for one in launches(file)
    ]
    assert found == [("a", 2, 1), ("b", 2, 0)]


def test_functions():
    file = read(
        "#define DEV __device__\n"
        "namespace n { struct S { S() : a{1}, b(2) { x; } DEV int m() { y; } };"
        " template <class T> __global__ void __launch_bounds__(64) k(T *p) { z; } }"
    )
    found = [function_at(file.named(name)[0]) for name in "xyz"]
    assert [(one.name.text, one.on_device, one.is_kernel) for one in found] == [
        ("S", False, False),
        ("m", True, False),
        ("k", True, True),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "int N;",
        "const Foo *const N = 0;",
        "std::vector<int> N(3);",
        "enum E { A, N };",
        "using N = int;",
        "struct N { };",
    ],
)
def test_what_may_be_a_declaration(text):
    assert may_declare(read(text).named("N")[0])


@pytest.mark.parametrize(
    "text",
    [
        "void f() { g(a, N); }",
        "void f() { x = a * N; }",
        "void f() { g(a * N); }",
        "void f() { if (a > N) {} }",
        "void f() { return N; }",
        "void f() { k<<<1, N, 0>>>(); }",
        "static const N x;",
        "struct N *x;",
        "int a[] = {M, N, 0};",
        "texture<float, N, M> t;",
        "#define F(x) N(x)",
    ],
)
def test_what_is_surely_a_use(text):
    assert not may_declare(read(text).named("N")[0])
