"""Fetch and unpack Debian packages, with no root and no change to the system."""

import hashlib
import http.client
import io
import os
import platform
import re
import shutil
import tarfile
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.files import write_atomically
from workbench.toolchain.process import run_process

_SNAPSHOT_ARCHIVE = "https://snapshot.debian.org"
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_APT_SECONDS = 600
_NETWORK_SECONDS = 60
_MAX_PACKAGE_BYTES = 64 << 20
_AR_MAGIC = b"!<arch>\n"
_AR_HEADER_BYTES = 60


@dataclass(frozen=True)
class Package:
    file_name: str
    sha256: str
    sha1: str

    @property
    def name(self) -> str:
        return self.file_name.partition("_")[0]

    def is_in(self, folder: Path) -> bool:
        path = folder / self.file_name
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


def debian_mirror() -> str | None:
    """The Debian archive that this machine's apt uses, if it is a Debian machine."""
    if not shutil.which("apt-get") or not _KEYRING.exists():
        return None
    listed = run_process(["apt-get", "update", "--print-uris"], timeout=_NETWORK_SECONDS).stdout
    codename = _debian_codename()
    suites = "|".join(filter(None, (codename, "stable", "testing", "unstable", "sid")))
    found = re.search(rf"^'(\S+)/dists/(?:{suites})/InRelease'", listed, re.MULTILINE)
    return found[1] if found and codename is not None else None


def _debian_codename() -> str | None:
    release = platform.freedesktop_os_release()
    return release.get("VERSION_CODENAME", "") if release.get("ID") == "debian" else None


def download_from_mirror(mirror: str, suite: str, names: Sequence[str], folder: Path) -> list[Path]:
    """The suite's present version of each package. Apt checks it against Debian's signature."""
    shutil.rmtree(folder, ignore_errors=True)
    for part in ("lists/partial", "cache"):
        (folder / part).mkdir(parents=True)
    source = f"deb [arch=amd64 signed-by={_KEYRING}] {mirror} {suite} main\n"
    (folder / "sources.list").write_text(source)
    options = {
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": "/nonexistent",
        "Dir::State::Lists": folder / "lists",
        "Dir::Cache": folder / "cache",
        "Acquire::Retries": 3,
        "Acquire::Languages": "none",
    }
    apt = ["apt-get", "-q", *(f"-o{name}={value}" for name, value in options.items())]
    for arguments in (["update"], ["download", *(f"{name}/{suite}" for name in names)]):
        result = run_process([*apt, *arguments], timeout=_APT_SECONDS, cwd=folder)
        if result.status != 0:
            reason = result.abnormal_end or " ".join(result.stderr.strip().splitlines()[-2:])
            raise WorkbenchError(f"apt-get {arguments[0]} failed for {suite}: {reason}")
    return sorted(folder.glob("*.deb"))


def download_from_snapshot(package: Package, folder: Path) -> None:
    archive = os.environ.get("WORKBENCH_SNAPSHOT_URL") or _SNAPSHOT_ARCHIVE
    address = f"{archive.rstrip('/')}/file/{package.sha1}"
    try:
        with urllib.request.urlopen(address, timeout=_NETWORK_SECONDS) as reply:
            data = reply.read(_MAX_PACKAGE_BYTES)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise WorkbenchError(f"cannot fetch {package.file_name} from {address}: {error}") from None
    if hashlib.sha256(data).hexdigest() != package.sha256:
        raise WorkbenchError(f"{address} is not {package.file_name}: its SHA-256 differs")
    write_atomically(folder / package.file_name, data)


def unpack(package: Path, folder: Path) -> None:
    """A package is an `ar` archive, whose `data.tar` holds the files."""
    data, position = package.read_bytes(), len(_AR_MAGIC)
    while data.startswith(_AR_MAGIC) and position < len(data):
        header = data[position : position + _AR_HEADER_BYTES]
        start, size = position + _AR_HEADER_BYTES, int(header[48:58])
        if header.startswith(b"data.tar"):
            with tarfile.open(fileobj=io.BytesIO(data[start : start + size])) as archive:
                archive.extraction_filter = getattr(tarfile, "tar_filter", None)  # From 3.11.4.
                archive.extractall(folder)
            return
        position = start + size + size % 2
    raise WorkbenchError(f"{package} is not a Debian package")
