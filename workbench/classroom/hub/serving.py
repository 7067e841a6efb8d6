"""Set a class's folder up, and start its hub. Only the set-up needs the network."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import rattler
from nbclient import NotebookClient

from workbench.analysis import reader
from workbench.backends import simulator
from workbench.classroom import lessons
from workbench.classroom.hub.accounts import FILE_NAME, add_accounts, read_roster
from workbench.classroom.hub.configuration import write_configuration
from workbench.errors import WorkbenchError
from workbench.files import write_atomically
from workbench.toolchain.cache import digest, file_digest
from workbench.toolchain.locate import STAMP, home

Progress = Callable[[str], None]


def prepare(folder: Path, learners: int, progress: Progress) -> None:
    """Make the folder, its settings and its accounts, as far as they are missing."""
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    write_configuration(folder)
    add_accounts(folder, learners)
    roster = read_roster(folder)
    for problem in roster.problems:
        progress(problem)
    progress(f"The {len(roster.passwords)} names and passwords are in {folder / FILE_NAME}")


def install(folder: Path, warm: int | None, progress: Progress) -> None:
    """`warm` is how many lessons to fill the cache from; None for all."""
    _install_proxy(progress)
    # Every conversion needs the reader of C++, and to build it takes more than a learner may use.
    built = reader.prepare().parent
    if not (copy := folder / "cache" / built.parent.name / built.name).exists():
        shutil.copytree(built, copy)
    code = "from workbench.analysis import parsing; parsing.prepare()"
    shared = os.environ | {"WORKBENCH_CACHE": str((folder / "cache").resolve())}
    if subprocess.run([sys.executable, "-P", "-c", code], env=shared).returncode:
        raise WorkbenchError(f"cannot prepare the class's cache in {folder / 'cache'}")
    for source in lessons.lesson_paths()[:warm]:
        _warm(folder / "cache", source, progress)


def start(folder: Path, ip: str, port: int, options: list[str]) -> NoReturn:
    """Become JupyterHub. Its inner ports are free ones, so several classes can share a machine."""
    try:
        socket.create_server((ip, port)).close()
    except (OSError, OverflowError) as error:
        raise WorkbenchError(f"cannot listen on {ip}:{port}: {error}") from None
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        hub_port, proxy_port = one.getsockname()[1], two.getsockname()[1]
    folders = [Path(sys.executable).parent, _proxy_prefix() / "bin", *os.get_exec_path()]
    os.environ["PATH"] = os.pathsep.join(map(str, folders))
    os.chdir(folder)
    command = [
        *(sys.executable, "-P", "-m", "jupyterhub", f"--port={port}"),
        f"--JupyterHub.hub_port={hub_port}",
        f"--ConfigurableHTTPProxy.api_url=http://127.0.0.1:{proxy_port}",
    ]
    os.execv(sys.executable, [*command, *options])


def _proxy_prefix() -> Path:
    return home() / "proxy"


def _install_proxy(progress: Progress) -> None:
    prefix = _proxy_prefix()
    if (prefix / STAMP).exists():
        return
    channel = os.environ.get("WORKBENCH_CONDA_CHANNEL") or "conda-forge"

    async def install() -> None:
        machine = rattler.VirtualPackage.detect()
        specs = ["configurable-http-proxy"]
        records = await rattler.solve([channel], specs, virtual_packages=machine)
        await rattler.install(records, prefix, show_progress=False)

    progress(f"Installing JupyterHub's proxy from {channel}")
    try:
        asyncio.run(install())
    except Exception as error:  # Rattler's errors share no narrower base class.
        raise WorkbenchError(f"cannot install JupyterHub's proxy from {channel}: {error}") from None
    (prefix / STAMP).touch()


def _warm(cache: Path, source: Path, progress: Progress) -> None:
    """Run the teacher's copy of a lesson once for each version of it and of the simulator."""
    stamp = cache / "warmed" / digest(file_digest(source), simulator.prepare().folder.name)
    if stamp.exists():
        return
    progress(f"Warming the cache with {source.name}")
    with tempfile.TemporaryDirectory(prefix="workbench-") as scratch:
        lessons.install(Path(scratch))
        client = NotebookClient(
            lessons.copy_for("teacher", source),
            allow_errors=True,
            resources={"metadata": {"path": scratch}},
        )
        client.execute(env=os.environ | {"WORKBENCH_CACHE": str(cache.resolve())})
    write_atomically(stamp, b"")
