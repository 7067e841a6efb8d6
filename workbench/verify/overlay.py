"""Gather the files that a run writes in a folder of its own, and leave the real ones alone."""

import contextlib
import hashlib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workbench.backends.native_code import preloadable
from workbench.settings import Settings
from workbench.toolchain.launcher import run_folder

_LARGEST_KEPT_BYTES = 256 << 20


@dataclass(frozen=True)
class Overlay:
    root: Path
    cwd: Path

    @property
    def env(self) -> dict[str, str]:
        """The environment under which a program writes here."""
        preloaded = [str(self.root.parent / "overlay.so"), *os.getenv("LD_PRELOAD", "").split()]
        return {
            "LD_PRELOAD": " ".join(preloaded),
            "WORKBENCH_OVERLAY": str(self.root),
            "WORKBENCH_OVERLAY_STARTED": str(int(time.time()) - 1),
        }

    def files(self) -> dict[str, bytes]:
        written = {}
        for path in sorted(path for path in self.root.rglob("*") if path.is_file()):
            real = "/" / path.relative_to(self.root)
            name = real.relative_to(self.cwd) if real.is_relative_to(self.cwd) else real
            written[str(name)] = _content(path)
        return written


@contextlib.contextmanager
def overlay(cwd: Path, settings: Settings) -> Iterator[Overlay]:
    with run_folder(settings) as scratch:
        # LD_PRELOAD cannot name a path with a space, which the cache's may have.
        (scratch / "overlay.so").symlink_to(preloadable("overlay"))
        (scratch / "files").mkdir()
        yield Overlay(scratch / "files", cwd.resolve())


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        if path.stat().st_size <= _LARGEST_KEPT_BYTES:
            return file.read()
        return (
            f"a large file with SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()}".encode()
        )
