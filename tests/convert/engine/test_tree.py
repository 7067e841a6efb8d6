from workbench.convert.unit import Unit
from workbench.settings import Settings
from workbench.source.includes import find_sources

HEADER = "// größe\nstruct S { int own; };\n#if INT_MAX < 0\nint dead;\n#endif\n"
HEADER += "auto f() { return cudaFree(0); }"
MAIN = '#include <climits>\n#if INT_MAX < 0\n#define GONE\n#endif\n#include "h.h"\n'
MAIN += "int g(S s) { return s.own; }"


def test_the_tree_follows_edits_while_it_reuses_its_compiled_includes(tmp_path):
    path, settings = tmp_path / "a.cu", Settings()
    path.write_text(MAIN)
    for blanks_in_main, blanks_in_header in ((0, 0), (1, 0), (2, 0), (2, 3)):
        (tmp_path / "h.h").write_text("\n" * blanks_in_header + HEADER, encoding="utf-8")
        text = MAIN.replace("int g", " " * blanks_in_main + "int g")
        unit = Unit(find_sources(path, text, settings, None), settings)
        tree = unit.tree
        assert [tree.is_users(token) for token in unit.named("own", "cudaFree")] == [
            True,
            True,
            False,
        ]
        assert [unit.is_inactive(token) for token in unit.named("GONE", "dead")] == [True, True]
        assert [tree.token(cursor).text for cursor in tree.declarations()] == ["S", "f", "g"]
        assert tree.errors == []
