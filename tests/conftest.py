import subprocess

import pytest

from workbench.cli import main


@pytest.fixture
def cli(capfd):
    """Runs `workbench ARGUMENTS` in this process, which saves its start-up."""

    def run(*arguments):
        capfd.readouterr()
        status = main([str(argument) for argument in arguments])
        return subprocess.CompletedProcess(arguments, status, *capfd.readouterr())

    return run
