"""Runs the extension's own unit tests, which are in `extension/test`."""

import subprocess
import sys
from pathlib import Path


def test_the_extensions_unit_tests_pass():
    command = [sys.executable, Path(__file__).parents[2] / "extension/builder.py", "test"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
