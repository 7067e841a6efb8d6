"""Each rule before and after, with look-alikes that it must leave alone.

`snapshots/RULE.diff` holds cases. `=== NAME key=value ...` starts one, with its settings, and
`=== + NAME` adds a file to it. The other lines start with a mark: a blank for a line that stays,
`-` for one of the input alone, `+` for one of the port alone, and `!` for a finding on the line
above. A line that ends in `// stays` must get no change and no finding from the rule.

To add a case, write its input with blanks for marks. Then run the tests with UPDATE_SNAPSHOTS=1,
and read what that changes.
"""

import os
import re
from difflib import SequenceMatcher
from pathlib import Path

import pytest

from workbench.convert import all_rules, convert
from workbench.settings import Settings

FOLDER = Path(__file__).with_name("snapshots")
LOOK_ALIKE = "// stays"


def read_cases(snapshot):
    """Each case is a list of its files, as a heading and a text."""
    cases = []
    for heading, body in re.findall(r"^=== (.*)\n((?:(?!=== ).*\n)*)", snapshot, re.MULTILINE):
        lines = (line[1:] for line in body.splitlines() if line[:1] in " -")
        if not heading.startswith("+ "):
            cases.append([])
        cases[-1].append((heading, "".join(f"{line}\n" for line in lines)))
    return cases


def convert_case(case, folder):
    for heading, text in case:
        path = folder / heading.removeprefix("+ ").split()[0]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    name, *pairs = case[0][0].split()
    settings = {}
    for key, value in (pair.split("=", 1) for pair in pairs):
        default = getattr(Settings(), key)
        settings[key] = tuple(value.split(",")) if isinstance(default, tuple) else value
    return convert(name, Settings(**settings))


def render(source, converted, findings):
    old, new = source.splitlines(), converted.splitlines()
    for kind, *ends in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        numbers, added = range(*ends[:2]), new[slice(*ends[2:])] * (kind != "equal")
        for index in numbers:
            yield f"{' ' if kind == 'equal' else '-'}{old[index]}".rstrip()
            if len(added) == numbers.stop - index:
                yield f"+{added.pop(0)}".rstrip()
            for found in (found for found in findings if found.line == index + 1):
                yield f"!   {found.severity} [{found.rule}] {found.message}"
        yield from (f"+{line}".rstrip() for line in added)


@pytest.mark.parametrize("rule", [rule.id for rule in all_rules()])
def test_snapshot(rule, tmp_path, monkeypatch):
    path = FOLDER / f"{rule}.diff"
    assert path.exists(), f"every rule needs a snapshot; write {path.name}"
    lines, touched, look_alikes = [], set(), set()
    for number, case in enumerate(read_cases(path.read_text())):
        (folder := tmp_path / str(number)).mkdir()
        monkeypatch.chdir(folder)
        conversion = convert_case(case, folder)
        files = {file.path: file for file in conversion.files}
        for heading, text in case:
            name = heading.removeprefix("+ ").split()[0]
            findings = [found for found in conversion.findings if found.path == name]
            file = files.get(name)
            lines += [f"=== {heading}", *render(text, file.converted if file else text, findings)]
            edits = [edit for edit in file.edits if edit.rule == rule] if file else []
            own = {text.count("\n", 0, edit.source_start) + 1 for edit in edits}
            own |= {found.line for found in findings if found.rule == rule}
            touched |= {(number, name, line) for line in own}
            marked = (n for n, line in enumerate(text.splitlines(), 1) if line.endswith(LOOK_ALIKE))
            look_alikes |= {(number, name, line) for line in marked}
    snapshot = "".join(f"{line}\n" for line in lines)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(snapshot)
    assert snapshot == path.read_text()
    assert "internal error" not in snapshot
    assert touched, "the rule does nothing here"
    assert look_alikes, f"no line ends in {LOOK_ALIKE}"
    assert not touched & look_alikes


def test_each_snapshot_has_its_rule():
    assert {path.stem for path in FOLDER.iterdir()} <= {rule.id for rule in all_rules()}
