"""CUDA's names, and what HIP calls them."""

from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent


@cache
def cuda_names() -> dict[str, str]:
    """Every name that has a counterpart under another name."""
    return dict(line.split() for line in (_FOLDER / "hip.txt").read_text().splitlines())


def hip_name(name: str) -> str | None:
    return cuda_names().get(name)
