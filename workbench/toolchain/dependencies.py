"""Which files a compiler pass read."""

import re
from pathlib import Path

_NAME = re.compile(r"(?:\\[ #]|\S)+")


def dependency_flags(folder: Path) -> list[str]:
    """Makes a pass list its inputs in `folder`. The driver's `-MMD` skips device passes."""
    flags = ("-dependency-file", str(folder / "deps"), "-MT", "output")
    return [part for flag in flags for part in ("-Xclang", flag)]


def read_dependencies(folder: Path) -> list[Path]:
    """The inputs of the pass that was given `dependency_flags(folder)`, less system headers."""
    rule = (folder / "deps").read_text(errors="surrogateescape").replace("\\\n", " ")
    names = (re.sub(r"\\([ #])|\$(\$)", r"\1\2", name) for name in _NAME.findall(rule)[1:])
    return [Path(name) for name in dict.fromkeys(names)]
