"""CUDA's names, and what ROCm calls them. `derive` makes the tables."""

from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


@cache
def read_table(name: str) -> dict[str, str]:
    """Each line has one or more names of CUDA's, then their counterpart, or `-` for none."""
    table = {}
    for line in (FOLDER / name).read_text(encoding="ascii").splitlines():
        words = line.partition("#")[0].split()
        for word in words[:-1]:
            table[word] = words[-1]
    return table


def cuda_names() -> dict[str, str]:
    """Every name that has a counterpart under another name."""
    return read_table("hip.txt")


def hip_name(name: str) -> str | None:
    return cuda_names().get(name)
