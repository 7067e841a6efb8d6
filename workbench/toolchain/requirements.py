"""The conda-forge packages of the toolchain, as `environment.yml` lists them."""

import re
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def conda_specs() -> list[str]:
    # A wheel has the file inside the package, and a checkout beside it.
    places = (_PACKAGE / "environment.yml", _PACKAGE.parent / "environment.yml")
    text = next(path for path in places if path.exists()).read_text()
    section = text.partition("# toolchain: begin")[2].partition("# toolchain: end")[0]
    return re.findall(r"^\s*- ([^\s#]+)", section, re.MULTILINE)


def missing_specs(prefix: Path) -> list[str]:
    """The listed packages that the conda prefix lacks, or has in another version."""
    records = (path.name.rsplit("-", 2) for path in (prefix / "conda-meta").glob("*-*-*.json"))
    versions = {name: f"{version}." for name, version, _ in records}

    def is_present(spec: str) -> bool:
        name, _, version = spec.partition("=")
        if name.endswith((">", "<")) or "*" in version:
            name, version = name.rstrip("<>"), ""
        return name in versions and versions[name].startswith(version and f"{version}.")

    return [spec for spec in conda_specs() if not is_present(spec)]
