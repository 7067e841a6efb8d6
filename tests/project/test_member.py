"""A file's project and program, as the editor finds them."""

from pathlib import Path

import pytest

from workbench.project.declarations import names_in
from workbench.project.layout import without_comments
from workbench.project.member import Member, project_root
from workbench.settings import Settings


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def program(root, name):
    found = Member(root / name, root, Settings()).program()
    return found and [str(path.relative_to(root)) for path in found[0]]


@pytest.mark.parametrize(
    ("code", "declared", "defined"),
    [
        ('extern "C" { void f(int n = g()); } void h() { i(); { j(); } }', "f", "h"),
        ("namespace a::b { __global__ void __launch_bounds__(64) k() { c = '}'; } }", "", "k"),
        ("extern int a[], b; float c[2] = {1, 2}; extern const int d = 1;", "a b", "c d"),
        ("class API A final : public B { void f(); }; struct C;", "A", ""),
        ("int A::count = 0; void B<int>::f() {} C::~C() {}", "", "A B C count f"),
        ("template <class T = int> std::pair<T, T> f(T); V operator+(V, V) {}", "f", "operator"),
        ("static void f() {} typedef int T;\n#define OPEN \\\n {\nvoid g();", "g", ""),
    ],
)
def test_names(code, declared, defined):
    names = names_in(without_comments(code))
    assert (names.declared, names.defined) == (set(declared.split()), set(defined.split()))


@pytest.mark.parametrize(
    ("files", "root"),
    [
        ({"CMakeLists.txt": "PROJECT (a)", "a/b/CMakeLists.txt": "add_library(b x.cu)"}, "."),
        ({"CMakeLists.txt": "project(all)", "a/CMakeLists.txt": "project(a)"}, "a"),
        ({"a/Makefile": "x: ; $(NVCC) $^"}, "a"),
        ({"Makefile": "test: ; pytest"}, "a/b"),
        ({"CMakeLists.txt": "project(other)", "a/.git/HEAD": ""}, "a/b"),
        ({"a/workbench.toml": ""}, "a"),
        ({"../CMakeLists.txt": "project(beyond)", "../workbench.toml": ""}, "a/b"),
    ],
)
def test_the_root(tmp_path, files, root):
    top = tmp_path / "top"
    write(top, {"a/b/x.cu": "", **files})
    assert project_root(top / "a/b/x.cu", top) == top / root


def test_flags_come_from_the_build_file_and_from_the_unsaved_text(tmp_path):
    cmake = "project(a)\ninclude_directories(../common)\nadd_definitions(-DN=4)"
    write(tmp_path, {"a/CMakeLists.txt": cmake, "a/x.cu": "", "a/deep/y.h": "", "common/z.h": ""})
    settings = Member(tmp_path / "a/x.cu", tmp_path, Settings(), '#include "y.h"').settings
    assert [Path(folder).name for folder in settings.include_dirs] == ["common", "deep"]
    assert settings.defines == ("N=4",)


def test_a_program_takes_only_what_it_needs_from_a_folder_of_many(tmp_path):
    files = {
        "one.cu": '#include "api.h"\nint main() { int start = first(); }',
        "one.hip": "int main() {}",
        "two.cu": "int main() {}",
        "include/api.h": "int first();",
        "first.cu": "extern int table[];\nint first() { does not compile }",
        "table.cpp": "int table[] = {1};",
        "unused.cu": "void start() {}",
        "other/CMakeLists.txt": "project(other)",
        "other/first.cu": "int first() { return 0; }",
    }
    write(tmp_path, files)
    for name in ("one.cu", "table.cpp", "include/api.h"):
        assert program(tmp_path, name) == ["one.cu", "first.cu", "table.cpp"]
    assert program(tmp_path, "two.cu") == ["two.cu"]
    assert program(tmp_path, "unused.cu") is None


def test_the_only_program_also_takes_what_its_build_file_names(tmp_path):
    sources = {"main.cu": "int main() {}", "registers.cu": "", "old.cu": ""}
    write(tmp_path, {"Makefile": "a: main.cu registers.o # old.o", **sources})
    assert program(tmp_path, "main.cu") == ["main.cu", "registers.cu"]


@pytest.mark.parametrize(
    ("name", "start"),
    [("timer.cu", ""), ("timer.cpp", ""), ("timer.cu", "#include <hip/hip_runtime.h>\n")],
)
def test_a_main_that_the_flags_leave_out_makes_no_program(tmp_path, name, start):
    files = {
        "main.cu": "#ifndef LIBRARY\nint now();\nint main() { return now(); }\n#endif",
        name: start + "int now() { return 0; }\n#ifdef SELF_TEST\nint main() {}\n#endif",
    }
    write(tmp_path, files)
    assert program(tmp_path, name) == ["main.cu", name]
    write(tmp_path, {"Makefile": "test:\n\tnvcc -DSELF_TEST $^"})
    assert program(tmp_path, name) == [name]


@pytest.mark.parametrize(
    "definition",
    [
        "#define MAKE(T) int f(T) { return 0; }\nMAKE(int)",
        "#define MAKE(T) int f(T) { return 0; }\nnamespace { int x; }\nMAKE(int);",
        "#define NAME(n) n\nint NAME(f)(int) { return 0; }",
    ],
)
def test_a_definition_that_a_macro_makes_is_found(tmp_path, definition):
    files = {
        "main.cpp": "int f(int);\nint main() { return f(1); }",
        "made.cpp": definition,
        "unused.cpp": "#define MAKE(T) int g(T) { return 0; }\nMAKE(int)",
    }
    write(tmp_path, files)
    assert program(tmp_path, "made.cpp") == ["main.cpp", "made.cpp"]


def test_symbols_tell_overloads_from_alternatives(tmp_path):
    files = {
        "a/main.cpp": "int f(int), f(float);\nint main() { return f(1) + f(1.0f); }",
        "a/float.cpp": "int f(float) { return 0; }",
        "a/int.cpp": "int f(int) { return 0; }",
        "a/old/int.cpp": "int f(int) { return 1; }",
    }
    write(tmp_path, files)
    assert program(tmp_path, "a/main.cpp") == ["a/main.cpp", "a/float.cpp", "a/int.cpp"]
