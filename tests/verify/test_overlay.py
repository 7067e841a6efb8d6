import os
import subprocess
import sys

import pytest

from workbench.settings import Settings
from workbench.verify.overlay import overlay
from workbench.verify.shared_input import SharedInput


@pytest.fixture
def written(tmp_path):
    """Runs Python code in a folder that holds old.txt, and checks that the folder stays so."""
    folder = tmp_path / "a folder"
    folder.mkdir()
    (folder / "old.txt").write_text("old")

    def run(code):
        with overlay(folder, Settings()) as writes:
            command = [sys.executable, "-SB", "-c", f"import os\n{code}"]
            subprocess.run(command, cwd=folder, env=os.environ | writes.env, check=True)
            files = writes.files()
        assert sorted(tmp_path.rglob("*")) == [folder, folder / "old.txt"]
        assert (folder / "old.txt").read_text() == "old"
        return files

    return run


@pytest.mark.parametrize(
    ("code", "files"),
    [
        ("open('new', 'w').write('x'); assert open('./new').read() == 'x'", {"new": b"x"}),
        (
            "open('old.txt', 'w').write('x'); assert os.stat('old.txt').st_size == 1",
            {"old.txt": b"x"},
        ),
        ("open('old.txt', 'a').write('er')", {"old.txt": b"older"}),
        ("open('old.txt', 'r+').write('c')", {"old.txt": b"cld"}),
        ("os.mkdir('d'); open('d/../d/f', 'w').write('x')", {"d/f": b"x"}),
        ("open('t', 'w').write('x'); os.rename('t', 'old.txt')", {"old.txt": b"x"}),
        ("os.rename('old.txt', 'moved')", {"moved": b"old"}),
        ("open('t', 'w').close(); os.unlink('t'); os.unlink('old.txt')", {}),
        ("open('/dev/null', 'w').write('x'); assert open('old.txt').read() == 'old'", {}),
    ],
)
def test_writes_are_gathered_and_real_files_stay(written, code, files):
    assert written(code) == files


def test_a_file_outside_the_working_folder_is_named_in_full(written, tmp_path):
    assert written("open('../up', 'w').write('x')") == {str(tmp_path.resolve() / "up"): b"x"}


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("open('missing/f', 'w')", "FileNotFoundError"),
        ("open('.', 'w')", "IsADirectoryError"),
        ("os.unlink('missing')", "FileNotFoundError"),
        ("os.mkdir('.')", "FileExistsError"),
    ],
)
def test_a_call_that_would_fail_still_fails(written, call, error):
    assert written(f"try: {call}\nexcept {error}: pass\nelse: raise SystemExit(1)") == {}


def test_each_run_reads_all_of_a_long_pipe():
    with subprocess.Popen(["seq", "100000"], stdout=subprocess.PIPE) as source:
        shared = SharedInput(source.stdout.fileno())
        for command, expected in ((["head", "-1"], b"1\n"), (["wc", "-l"], b"100000\n")) * 2:
            with shared.opened() as stdin:
                assert subprocess.check_output(command, stdin=stdin) == expected


def test_each_run_reads_a_file_from_where_it_stood(tmp_path):
    (tmp_path / "input").write_text("skip rest")
    with (tmp_path / "input").open("rb", buffering=0) as file:
        file.read(5)
        shared = SharedInput(file.fileno())
        for _ in range(2):
            with shared.opened() as stdin:
                assert subprocess.check_output("cat", stdin=stdin) == b"rest"
