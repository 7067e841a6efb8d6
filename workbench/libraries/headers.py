"""CUDA's headers, and what takes their place."""

import re

from workbench.libraries.table import LIBRARIES

HIP_RUNTIME = "hip/hip_runtime.h"

HIP_HEADERS = {header: ours for one in LIBRARIES for header, ours in one.headers.items()}
GUARDS = {macro: ours for one in LIBRARIES for macro, ours in one.guards.items()}
"""Macros by which code tells that a header is included, each with HIP's."""

_FAMILIES = [pair for library in LIBRARIES for pair in library.header_families.items()]
_VENDORED = re.compile(r"(?:^|/)(cub/[\w/]+\.cuh|thrust/[\w/]+\.(?:h|inl))$")
_LIBRARY = re.compile(r"cuda/(?:std/)?\w+$|cooperative_groups/|(?:cuda_fp8|cudnn)\.h$")
_HIP = re.compile(r"(?:hip|roc)[\w-]*/|rccl/|hip(?:blas|rand|fft|sparse|solver)\w*\.h")


def hip_header(header: str) -> str | None:
    """The header that takes the place of one of CUDA's, if its name differs."""
    if header in HIP_HEADERS:
        return HIP_HEADERS[header]
    for ours, pattern in _FAMILIES:
        if re.match(pattern, header):
            return ours
    found = _VENDORED.search(header)
    if found and found[1].startswith("cub/"):
        return HIP_HEADERS["cub/cub.cuh"]  # hipCUB's parts do not all compile on their own.
    name = found[1].replace("thrust/system/cuda/", "thrust/system/hip/") if found else header
    return name if name != header else None


def is_vendored_library(header: str) -> bool:
    """Thrust and CUB are replaced by ROCm's, also where a project brings its own copy."""
    return bool(_VENDORED.search(header))


def is_library_header(header: str) -> bool:
    """Whether this is one of CUDA's, even if it is found through `-I`."""
    return header in HIP_HEADERS or bool(_LIBRARY.match(header))


def is_hip_header(header: str) -> bool:
    return bool(_HIP.match(header))
