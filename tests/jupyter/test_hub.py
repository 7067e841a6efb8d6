"""A real JupyterHub on loopback, with one learner. `benchmarks/_classroom.py` has twenty."""

from importlib.resources import files

import pytest
import requests

from benchmarks._classroom import Learner, start_hub
from workbench.classroom.hub.accounts import add_accounts, read_accounts
from workbench.classroom.hub.confinement import can_confine
from workbench.errors import WorkbenchError
from workbench.toolchain.locate import find_toolchain


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub") / "class"
    folder.mkdir()
    shipped = (files("workbench.classroom.hub") / "jupyterhub_config.py").read_text()
    (folder / "jupyterhub_config.py").write_text(f"{shipped}c.Spawner.mem_limit = '400M'\n")
    with start_hub(folder, "--learners=2", "--warm=0") as running:
        yield running


@pytest.fixture(scope="module")
def learner(hub):
    signed_in = Learner(hub, "learner01")
    signed_in.start_kernel()
    return signed_in


def test_another_learners_password_does_not_sign_in(hub):
    with pytest.raises(requests.HTTPError, match="403"):
        Learner(hub, "learner01", read_accounts(hub.folder)["learner02"])


def test_a_learner_has_the_lessons_and_the_toolchain(learner):
    code = "from workbench import api\nprint(api.convert('matmul.cu').main.converted)"
    assert "hipMalloc" in learner.run(code)


@pytest.mark.skipif(not can_confine(), reason="this Linux has no Landlock")
def test_a_learner_changes_only_their_own_files(hub, learner):
    def opens(path, mode):
        return "PermissionError" not in learner.run(f"open({str(path)!r}, {mode!r}).close()")

    compiler = find_toolchain().rocm.include_dir / "hip/hip_runtime.h"
    assert opens("matmul.cu", "r+") and opens(compiler, "r")
    assert not opens(compiler, "r+")
    assert not opens(hub.folder / "learners.csv", "r")
    assert not opens(hub.folder / "learners/intruder", "x")


def test_a_program_over_the_memory_limit_is_ended(learner):
    hog = "data = b'x' * (500 << 20); import time; time.sleep(150)"
    code = f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {hog!r}]).returncode"
    assert learner.run(code) == "-9"


def test_accounts_keep_their_passwords_and_refuse_odd_names(tmp_path):
    (tmp_path / "learners.csv").write_bytes(
        "Name;Password;\r\nada; secret;\r\n".encode("utf-8-sig")
    )
    add_accounts(tmp_path, 2)
    accounts = read_accounts(tmp_path)
    assert (list(accounts), accounts["ada"]) == (["ada", "learner01"], "secret")
    (tmp_path / "learners.csv").write_text("../up,secret\n")
    with pytest.raises(WorkbenchError, match=r"learners\.csv:1"):
        read_accounts(tmp_path)
