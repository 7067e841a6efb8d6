"""The CUDA that somebody's HIP was made from, to compare the two."""

import re
from collections.abc import Sequence
from functools import cache

from workbench.analysis.views import Patch
from workbench.convert import facts
from workbench.convert.names import cuda_names
from workbench.libraries.headers import HIP_HEADERS
from workbench.source.tokens import SourceFile, span

_ROCM_NAME = re.compile("hip|roc", re.IGNORECASE)


def as_cuda(files: Sequence[SourceFile]) -> list[Patch] | None:
    """Renames back, token for token. None for a port of ours, which was compared when it was made.

    What only HIP has does not parse then, and is not compared.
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
    spellings = {hip: cuda for hip, cuda in spellings.items() if _ROCM_NAME.search(hip)}
    for cuda, hip in sorted(HIP_HEADERS.items(), key=lambda pair: pair[0].startswith("cuda_")):
        spellings[f"<{hip}>"] = spellings[f'"{hip}"'] = f"<{cuda}>"
    return spellings | facts.table("back_to_cuda")
