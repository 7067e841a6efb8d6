"""CUDA files of any length, made of the project's own sample programs."""

import re
from itertools import cycle

from benchmarks._harness import ROOT

_CASES = """
    block_sum_mask_macro ballot_compaction constant_and_dynamic_shared last_block_sums arch_guard
    host_min_max managed_launch_bounds match_any_histogram ptx_bit_fields syncwarp_shared_tail
    shuffle_sum_mixed_widths tile_reduce packed_integer_math broadcast_from_lane vote_any_all
"""
_PROGRAMS = (
    ROOT / "notebooks/matmul.cu",
    ROOT / "notebooks/warp_sum.cu",
    *(ROOT / f"tests/cases/port/{name}.cu" for name in _CASES.split()),
)
_INCLUDE = re.compile(r"^#include .*\n", re.MULTILINE)


def realistic_source(lines: int) -> str:
    """Kernels with warp functions, shared memory, templates, macros and PTX, and their host code.

    Each program lies in a namespace of its own, so the whole compiles.
    """
    texts = [path.read_text() for path in _PROGRAMS]
    includes = {"#include <iostream>\n", "#include <string>\n"}.union(*map(_INCLUDE.findall, texts))
    source = "".join(sorted(includes))
    for number, text in enumerate(cycle(texts)):
        if source.count("\n") >= lines:
            break
        macros = "".join(f"#undef {name}\n" for name in re.findall(r"#define (\w+)", text))
        source += f"\nnamespace part{number} {{\n{_INCLUDE.sub('', text)}}}\n{macros}"
    return source
