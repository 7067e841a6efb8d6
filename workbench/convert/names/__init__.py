"""CUDA's names, and what ROCm calls them. `derive` makes the tables."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from workbench.analysis.views import Patch
from workbench.convert import facts
from workbench.libraries.headers import HIP_HEADERS
from workbench.source.tokens import SourceFile, span

FOLDER = Path(__file__).parent


@cache
def read_table(name: str) -> dict[str, str]:
    """Each line has one or more names of CUDA's, then their counterpart, or `-` for none."""
    text = re.sub("#.*", "", (FOLDER / name).read_text(encoding="ascii"))
    return {word: row[-1] for row in map(str.split, text.splitlines()) for word in row[:-1]}


def cuda_names() -> dict[str, str]:
    """Every name that has a counterpart under another name."""
    return read_table("hip.txt")


def hip_name(name: str) -> str | None:
    return cuda_names().get(name)


def is_known(name: str) -> bool:
    is_supplied = re.match("cudaOcc[A-Z]", name)  # By the support header of the calculator.
    return name in cuda_names() or name in read_table("missing.txt") or bool(is_supplied)


def as_cuda(files: Sequence[SourceFile]) -> list[Patch] | None:
    """The CUDA that somebody's HIP was made from, to compare the two: renamed token for token.

    What only HIP has does not parse then, and is not compared. None for a port of ours, which was
    compared when it was made.
    """
    if any("cuda_compat/" in (found.header or "") for file in files for found in file.directives):
        return None
    names = _cuda_spellings()
    return [(span(t), names[t.text]) for file in files for t in file.tokens if t.text in names]


@cache
def _cuda_spellings() -> dict[str, str]:
    """Where the runtime and the driver share a name in HIP, the runtime's is taken."""
    by_preference = sorted(cuda_names(), key=lambda name: (name.startswith("cuda"), -len(name)))
    spellings = {cuda_names()[name]: name for name in by_preference}
    spellings = {hip: cuda for hip, cuda in spellings.items() if re.search("(?i)hip|roc", hip)}
    for cuda, hip in sorted(HIP_HEADERS.items(), key=lambda pair: pair[0].startswith("cuda_")):
        spellings[f"<{hip}>"] = spellings[f'"{hip}"'] = f"<{cuda}>"
    return spellings | facts.table("back_to_cuda")
