"""A real JupyterHub on loopback, with one learner. `benchmarks/_classroom.py` has twenty."""

from pathlib import Path

import pytest
import requests

from benchmarks._classroom import Learner, start_hub
from workbench.classroom.hub.accounts import read_roster
from workbench.classroom.hub.confinement import can_confine
from workbench.toolchain.locate import find_toolchain

pytestmark = pytest.mark.skipif(not can_confine(), reason="with no Landlock, no hub starts")

STORED = Path(__file__).parents[1] / "cases/stored/class/jupyterhub_config.py.txt"


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    """Its folder is from release 0.1.0, with edited settings and a faulty row."""
    folder = tmp_path_factory.mktemp("hub") / "class"
    folder.mkdir()
    (folder / "learners.csv").write_text("username,password\nAda Lovelace,secret\n")
    shipped = STORED.read_text()
    (folder / "jupyterhub_config.py").write_text(f"{shipped}c.Spawner.mem_limit = '800M'\n")
    with start_hub(folder, "--learners=2", "--warm=0") as running:
        yield running


@pytest.fixture(scope="module")
def learner(hub):
    signed_in = Learner(hub, "learner01")
    signed_in.start_kernel()
    return signed_in


def test_another_learners_password_does_not_sign_in(hub):
    with pytest.raises(requests.HTTPError, match="403"):
        Learner(hub, "learner01", read_roster(hub.folder).passwords["learner02"])


def test_the_heading_does_not_sign_in(hub):
    with pytest.raises(requests.HTTPError, match="403"):
        Learner(hub, "username", "password")


def test_a_learner_has_the_lessons_and_the_toolchain(learner):
    code = "from workbench import api\nprint(api.convert('matmul.cu').main.converted)"
    assert "hipMalloc" in learner.run(code)


def test_a_learner_changes_only_their_own_files(hub, learner):
    def opens(path, mode):
        return "PermissionError" not in learner.run(f"open({str(path)!r}, {mode!r}).close()")

    compiler = find_toolchain().rocm.include_dir / "hip/hip_runtime.h"
    assert opens("matmul.cu", "r+") and opens(compiler, "r")
    assert not opens(compiler, "r+")
    assert not opens(hub.folder / "learners.csv", "r")
    assert not opens(hub.folder / "learners/intruder", "x")


def test_a_program_over_the_memory_limit_is_ended(learner):
    hog = "data = b'x' * (900 << 20); import time; time.sleep(150)"
    code = f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {hog!r}]).returncode"
    assert learner.run(code) == "-9"
