"""The loop of editing, converting and verifying, against one plain HIP compile of the same file."""

import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks._harness import MATMUL, Ratio, plain_hip_compile_seconds, seconds
from workbench.convert import analyze, convert
from workbench.settings import Settings


def run() -> Iterator[Ratio]:
    baseline, settings = plain_hip_compile_seconds(), Settings()
    with tempfile.TemporaryDirectory(prefix="workbench-") as scratch:
        source = Path(scratch) / MATMUL.name

        def edit() -> None:
            """A change to the kernel that no cache has seen."""
            start = f"float sum = 0.{secrets.randbelow(10**6):06}f;"
            source.write_text(MATMUL.read_text().replace("float sum = 0.0f;", start))
            assert start in source.read_text()

        def verify() -> None:
            command = [sys.executable, "-m", "workbench.cli", "verify", source, "--runner", "sim"]
            subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True)

        edit()
        analysis = analyze(source, settings)
        toggled = replace(settings, disable=("logical-warps",))
        toggle = seconds(lambda: analysis.apply(toggled).to_json(), repeats=9)
        yield Ratio("toggle a rule", toggle, baseline, at_most=0.05)
        again = seconds(lambda: convert(source, settings).to_json(), repeats=5, before=edit)
        yield Ratio("convert again after an edit", again, baseline, at_most=0.25)
        verify()
        yield Ratio("verify after an edit", seconds(verify, before=edit), baseline, at_most=2)
        yield Ratio("verify an unchanged file", seconds(verify, repeats=5), baseline, at_most=0.5)
