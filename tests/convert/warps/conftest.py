import re

import pytest


@pytest.fixture
def check_marks(port):
    """Asserts that `rule` reports just the lines that end in `// error`, `// warning` or `// note`.

    A mark such as `// error 64` is expected on 64-lane targets alone.
    """

    def check_marks(rule, text, name="a.cu", **settings):
        marks = [
            (number, found[1], bool(found[2]))
            for number, line in enumerate(text.splitlines(), 1)
            if (found := re.search(r"// (error|warning|note)( 64)?$", line))
        ]
        for arch in ("gfx942", "gfx1100"):
            findings = port(text, name, arch=(arch,), **settings).findings
            own = [found for found in findings if found.rule == rule]
            wanted = {(line, level) for line, level, wide in marks if arch == "gfx942" or not wide}
            assert {(found.line, found.severity) for found in own} == wanted, arch
            assert all(arch in found.message for found in own)

    return check_marks
