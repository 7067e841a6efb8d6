"""A program as CUDA and as HIP, whichever of the two it was given as."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from workbench.convert.names import cuda_names
from workbench.convert.rule import Change, Report, report
from workbench.convert.unit import Unit
from workbench.files import SourceText
from workbench.libraries.headers import HIP_HEADERS
from workbench.source.includes import Sources
from workbench.source.tokens import SourceFile, Span

_ROCM_NAME = re.compile("hip|roc", re.IGNORECASE)


@dataclass(frozen=True)
class Side:
    unit: Unit
    to_input: Callable[[Span], Span]
    """Where a place in this side lies in the files that the user gave."""


def twins(unit: Unit) -> tuple[Side, Side]:
    """The CUDA side and the HIP side."""
    given = Side(unit, lambda where: where)
    if unit.language == "cuda":
        port = unit.port()
        return given, Side(port.unit, port.to_source)
    return unit.memo(_as_cuda), given


def by_cuda_tree(
    unit: Unit, find: Callable[[Unit], Iterable[Change | Report]], advice: str
) -> Iterator[Change | Report]:
    """What `find` makes of CUDA. In HIP each change is a finding, and only in a thorough check."""
    if unit.language == "cuda":
        yield from find(unit)
    elif unit.settings.thorough:
        cuda = unit.memo(_as_cuda)
        for found in find(cuda.unit):
            if isinstance(found, Change):
                where = cuda.to_input(found.replacements[0].span)
                yield report(where, "error", f"{found.reason} {advice}")
            else:
                yield replace(found, span=cuda.to_input(found.span))


@cache
def _cuda_spellings() -> dict[str, str]:
    """Where the runtime and the driver share a name in HIP, the runtime's is taken."""
    by_preference = sorted(cuda_names(), key=lambda name: (name.startswith("cuda"), -len(name)))
    spellings = {cuda_names()[name]: name for name in by_preference}
    spellings = {hip: cuda for hip, cuda in spellings.items() if _ROCM_NAME.search(hip)}
    for cuda, hip in sorted(HIP_HEADERS.items(), key=lambda pair: pair[0].startswith("cuda_")):
        spellings[f"<{hip}>"] = spellings[f'"{hip}"'] = f"<{cuda}>"
    return spellings | {
        "hipError_t": "cudaError_t",
        "<hip/hip_runtime.h>": "<cuda_runtime.h>",
        '"hip/hip_runtime.h"': "<cuda_runtime.h>",
        "__HIPCC__": "__CUDACC__",
        "__HIP_DEVICE_COMPILE__": "__CUDA_ARCH__",
    }


def _as_cuda(unit: Unit) -> Side:
    """Rename back, token for token. What only HIP has does not parse, and is not compared."""
    spellings, originals = _cuda_spellings(), {}
    for file in unit.all_files:
        pieces, done = [], 0
        for token in file.tokens:
            if token.text in spellings:
                pieces += [file.text[done : token.start], spellings[token.text]]
                done = token.end
        originals[SourceFile(file.path, SourceText("".join(pieces) + file.text[done:]))] = file

    def to_input(where: Span) -> Span:
        tokens = originals[where.file].tokens
        first, last = (
            tokens[min(max(bisect_right(where.file.token_starts, at) - 1, 0), len(tokens) - 1)]
            for at in (where.start, max(where.start, where.end - 1))
        )
        return Span(first.file, first.start, last.end)

    names = {twin: unit.sources.output_names[file] for twin, file in originals.items()}
    return Side(Unit(Sources(list(originals), names), unit.settings, language="cuda"), to_input)
