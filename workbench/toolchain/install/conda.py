"""Install clang, LLVM and the CUDA headers from conda-forge."""

import asyncio
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rattler

from workbench.errors import WorkbenchError
from workbench.libraries.table import LIBRARIES
from workbench.toolchain.locate import STAMP, own_conda_prefix
from workbench.toolchain.requirements import conda_specs

# The simulator stands in for these large libraries, and needs only their headers.
_LEFT_OUT = {library.large_package for library in LIBRARIES}


class _Reporter(rattler.InstallerReporter):
    """One line for each package that is in place, which suits logs as well as terminals."""

    def __init__(self, total: int, progress: Callable[[str], None]) -> None:
        self._total, self._progress, self._done = total, progress, 0

    def on_link_start(self, operation: int, package_name: str) -> int:
        self._done += 1
        self._progress(f"  [{self._done}/{self._total}] {package_name}")
        return operation


def install_compilers(prefix: Path, progress: Callable[[str], None]) -> None:
    """Add what is missing to a whole prefix. Start afresh on one that is damaged or half made."""
    channel = os.environ.get("WORKBENCH_CONDA_CHANNEL") or "conda-forge"
    if own_conda_prefix():
        progress(f"Adding what the toolchain lacks from {channel}")
    else:
        (prefix / STAMP).unlink(missing_ok=True)
        shutil.rmtree(prefix, ignore_errors=True)
        progress(f"Installing clang and the CUDA headers from {channel} (3 GB)")
    try:
        asyncio.run(_install(prefix, channel, progress))
    except Exception as error:  # Rattler's errors share no narrower base class.
        raise WorkbenchError(
            f"cannot install the compilers from {channel}: {error}\nCheck the network and the free "
            "space, or set WORKBENCH_CONDA_CHANNEL to a mirror; then run `workbench setup` again."
        ) from None
    (prefix / STAMP).touch()


async def _install(prefix: Path, channel: str, progress: Callable[[str], None]) -> None:
    installed: list[Any] = [
        rattler.PrefixRecord.from_path(path) for path in (prefix / "conda-meta").glob("*.json")
    ]
    client = rattler.Client([rattler.networking.RetryMiddleware()])
    records = await rattler.solve(
        [channel],
        conda_specs(),
        gateway=rattler.Gateway(client=client),
        locked_packages=installed,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    records = [record for record in records if record.name.normalized not in _LEFT_OUT]
    new = {record.file_name for record in records} - {record.file_name for record in installed}
    reporter = _Reporter(len(new), progress)  # type: ignore[abstract]  # The rest do nothing.
    await rattler.install(records, prefix, client=client, reporter=reporter)
