"""hipify-perl, the peer that conversion is measured against."""

import os
import shutil
from functools import cache
from pathlib import Path

from workbench.toolchain.cache import cached
from workbench.toolchain.install import debian

_PACKAGE = debian.Package(
    "hipify-perl_7.2.4+dfsg-1~exp1_all.deb",
    sha256="58bebb2776fb4b83953209226225be1af33f6e554ac9ae4ce8b4f836273beb08",
    sha1="ef250771cc19e41abc34b4a31a985d21be5a0fe8",
)


@cache
def hipify_perl() -> Path:
    """The one that `HIPIFY_PERL` names, or that is on the path, or Debian's package of ROCm 7."""
    if found := os.environ.get("HIPIFY_PERL") or shutil.which("hipify-perl"):
        return Path(found)

    return cached("hipify-perl", (), _download) / "usr/bin/hipify-perl"


def _download(folder: Path) -> None:
    scratch = folder / "download"
    if mirror := debian.debian_mirror():
        debian.download_from_mirror(mirror, "experimental", [_PACKAGE.name], scratch)
    else:
        debian.download_from_snapshot(_PACKAGE, scratch)
    debian.unpack(next(scratch.glob("*.deb")), folder)
    shutil.rmtree(scratch)
