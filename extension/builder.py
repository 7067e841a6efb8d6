"""Build the JupyterLab extension. `python extension/builder.py ARGS` runs `npm ARGS` for it.

Installing the Python package calls `build`. A machine with no recent Node gets one from
conda-forge, in `.node` here.
"""

import asyncio
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
OLDEST_NODE = (20, 19)
_INPUTS = ("package.json", "package-lock.json", "tsconfig.json", "src/**/*", "style/*", "schema/*")


def build(target_name: str, version: str) -> None:
    """The entry point for hatch-jupyter-builder. It builds unless the output is up to date."""
    stamp = HERE / "labextension/sources.sha256"
    sources = _digest(_INPUTS)
    if not _holds(stamp, sources):
        for stale in ("lib", "labextension"):
            shutil.rmtree(HERE / stale, ignore_errors=True)
        npm("run", "build")
        stamp.write_text(sources)


def npm(*arguments: str) -> None:
    path = [*_node_folders(), str(Path(sys.executable).parent), os.environ.get("PATH", "")]
    environment = {**os.environ, "PATH": os.pathsep.join(path)}
    stamp = HERE / "node_modules/lock.sha256"
    lock = _digest(["package-lock.json"])
    if not _holds(stamp, lock):
        subprocess.run(["npm", "ci", "--ignore-scripts"], cwd=HERE, env=environment, check=True)
        stamp.write_text(lock)
    subprocess.run(["npm", *arguments], cwd=HERE, env=environment, check=True)


def _digest(patterns: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for pattern in patterns for path in HERE.glob(pattern)):
        if path.is_file():
            digest.update(path.relative_to(HERE).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def _holds(stamp: Path, text: str) -> bool:
    return stamp.is_file() and stamp.read_text() == text


def _has_recent_node() -> bool:
    if not (shutil.which("node") and shutil.which("npm")):
        return False
    version = subprocess.run(["node", "--version"], capture_output=True, text=True).stdout
    numbers = version.strip().removeprefix("v").split(".")[:2]
    return all(map(str.isdecimal, numbers)) and tuple(map(int, numbers)) >= OLDEST_NODE


def _node_folders() -> list[str]:
    """What PATH lacks for Node to be found."""
    if _has_recent_node():
        return []
    prefix = HERE / ".node"
    if not (prefix / "complete").exists():
        print("Installing Node from conda-forge, to build the extension", file=sys.stderr)
        asyncio.run(_install_node(prefix))
        (prefix / "complete").touch()
    return [str(prefix / "bin")]


async def _install_node(prefix: Path) -> None:
    import rattler

    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["nodejs=22"], virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    try:
        npm(*sys.argv[1:])
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
