"""Whatever a program does, the real files stay as they are, and its changes can be read."""

import os
import shlex
import sys
from pathlib import Path

import pytest

from workbench.backends.private_files import private_files
from workbench.errors import WorkbenchError
from workbench.settings import Settings
from workbench.toolchain.launcher import launch

REFUSED = {"namespaces": "", "docker": "unshare", "apparmor": "mount", "bare": "unshare,landlock"}
FILES = {"a folder/old.txt": "old", "a folder/results/kept": "kept", "data/input": "input"}


def settings_for(machine):
    launcher = [sys.executable, "-S", str(Path(__file__).with_name("restricted.py"))]
    return Settings(launcher=shlex.join([*launcher, REFUSED[machine]]) if REFUSED[machine] else "")


def snapshot(folder):
    states = {path: path.lstat() for path in folder.rglob("*")}
    return {
        path: (state.st_mode, state.st_mtime_ns, path.is_file() and path.read_bytes())
        for path, state in states.items()
    }


@pytest.fixture
def run(tmp_path, write_tree):
    """Runs a shell command in "a folder", and checks that no real file changes."""
    folder = write_tree(tmp_path, FILES) / "a folder"
    (folder / "inner").symlink_to(folder / "old.txt")
    (folder / "outer").symlink_to("../data")

    def call(machine, script):
        before, settings = snapshot(tmp_path), settings_for(machine)
        with private_files(folder, settings) as view:
            process = launch(view.command(["sh", "-ec", script]), settings, cwd=folder)
            changes = view.changes()
        assert snapshot(tmp_path) == before
        assert not view.scratch.exists()
        return process, changes, view

    return call


@pytest.mark.parametrize("machine", REFUSED)
@pytest.mark.parametrize(
    ("script", "written", "removed"),
    [
        ("printf x >new; mkdir d; cp new d/../d/f", {"new": b"x", "d/f": b"x"}, []),
        ("printf er >>inner; test $(cat old.txt) = older", {"old.txt": b"older"}, []),
        ("truncate -s 1 old.txt; chmod 0 results", {"old.txt": b"o"}, []),
        ("mv old.txt moved", {"moved": b"old"}, ["old.txt"]),
        ("rm -r results; test ! -e results", {}, ["results/kept"]),
        ("rm -r results; mkdir results; : >results/new", {"results/new": b""}, ["results/kept"]),
        (": >t; rm t; echo >/dev/null; rm $(mktemp); cmp outer/input ../data/input", {}, []),
    ],
)
def test_changes_are_gathered(run, machine, script, written, removed):
    process, changes, _ = run(machine, script)
    assert (process.status, process.stderr) == (0, "")
    assert (changes.written, sorted(changes.removed)) == (written, removed)


@pytest.mark.parametrize("machine", ["namespaces", "docker", "apparmor"])
def test_no_path_reaches_a_real_file(run, machine, tmp_path):
    if not run(machine, ":")[1].is_guarded:
        pytest.skip("this kernel has neither namespaces nor Landlock")
    real, python = shlex.quote(str(tmp_path)), shlex.quote(sys.executable)
    truncate = f"{python} -Sc 'import os, sys; os.truncate(sys.argv[1], 0)'"
    attempts = [
        f"{truncate} {real}/data/input",
        f"chmod 0 {real}/data/input",
        f"touch {real}/a*/old.txt",
        f"ln {real}/data/input linked && echo x >linked",
        "echo x >outer/input",
        "echo x >../beside",
        f"mv {real}/a*/old.txt {real}/data",
        f"rm -rf {real}/*",
    ]
    process, *_ = run(machine, "; ".join(f"({one}) || true" for one in attempts) + "; echo done")
    assert process.stdout == "done\n"


def test_with_an_overlay_files_elsewhere_are_written_and_named_in_full(run, tmp_path):
    if run("namespaces", "pwd -P")[0].stdout != f"{tmp_path}/a folder\n":
        pytest.skip("this kernel allows no overlay")
    _, changes, _ = run("namespaces", f"printf x >../up; rm {tmp_path}/data/input")
    assert changes.written == {f"{tmp_path}/up": b"x"}
    assert changes.removed == {f"{tmp_path}/data/input"}


def test_a_copy_has_the_real_folders_name_in_output(run, tmp_path):
    process, changes, view = run("bare", "pwd")
    assert view.with_real_paths(process.stdout) == f"{tmp_path}/a folder\n"
    assert not changes.is_guarded


def test_a_huge_file_is_linked_if_it_is_guarded_and_else_refused(tmp_path):
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", 5 << 30)

    def size_seen(machine):
        with private_files(tmp_path, settings := settings_for(machine)) as view:
            command = view.command(["sh", "-c", "stat -Lc%s huge; echo >huge"])
            process = launch(command, settings, cwd=tmp_path)
            view.changes()
        return int(process.stdout)

    with pytest.raises(WorkbenchError, match="too large to copy"):
        size_seen("bare")
    assert size_seen("docker") == (tmp_path / "huge").stat().st_size == 5 << 30


def test_a_projects_test_command_reaches_no_real_file(run, tmp_path, cli):
    if not run("namespaces", ":")[1].is_guarded:
        pytest.skip("this kernel has neither namespaces nor Landlock")
    (tmp_path / "a folder/main.cu").write_text("int main() {}")
    command = f"rm -r {shlex.quote(str(tmp_path))}/data; echo tried; false"
    assert "tried" in cli("verify", tmp_path / "a folder", "--command", command).stdout
    assert (tmp_path / "data/input").read_text() == "input"
