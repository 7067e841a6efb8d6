import os
import shutil
import subprocess
from pathlib import Path

import pytest

from workbench.project.shell import shell_script
from workbench.settings import Settings

EXAMPLES = Path(__file__).parent / "examples"


@pytest.fixture
def example(tmp_path):
    """A copy of an example project."""
    return lambda name: Path(shutil.copytree(EXAMPLES / name, tmp_path / name))


@pytest.fixture
def sh():
    """Runs a shell command under the settings of `workbench env`."""

    def run(command, cwd, check=True):
        result = subprocess.run(
            f"{shell_script(Settings())}{command}",
            shell=True,
            cwd=cwd,
            env={**os.environ, "LC_ALL": "C", "MAKEFLAGS": ""},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert result.returncode == 0 or not check, result.stdout
        return result

    return run
