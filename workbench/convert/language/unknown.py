"""Names that look like CUDA's and are in no table: a later CUDA's, or from an absent header."""

import re
from collections.abc import Iterator
from functools import cache

from workbench.convert.names import cuda_names, read_table
from workbench.convert.unit import Unit
from workbench.libraries.table import library_of_name
from workbench.source.tokens import Token

_FAMILY = re.compile(
    r"CU(?:BLAS|FFT|RAND|SOLVER(?:DN|RF)?|SPARSE)_|NVRTC_|CU(?:DA)?_[A-Z]+_"
    r"|cudaError(?=[A-Z])|cuda(?:[A-Z][a-z]+){2}(?=[A-Z])"
)


def is_known(name: str) -> bool:
    is_supplied = re.match("cudaOcc[A-Z]", name)  # By the support header of the calculator.
    return name in cuda_names() or name in read_table("missing.txt") or bool(is_supplied)


def family(name: str) -> str | None:
    """The prefix that a constant shares with its kin, such as `CUFFT_` or `cudaDevAttr`."""
    found = _FAMILY.match(name)
    return found[0] if found else None


@cache
def _families() -> set[str | None]:
    return set(map(family, (*cuda_names(), *read_table("missing.txt")))) - {None}


def is_unknown_constant(unit: Unit, name: str) -> bool:
    return not is_known(name) and family(name) in _families() and not unit.declares(name)


def unknown_uses(unit: Unit) -> Iterator[Token]:
    """Those of such constants, and the first call of each such function, that clang cannot find."""
    called = set()
    for error in unit.passes.errors:
        if error.spelled and error.message.startswith("use of undeclared identifier"):
            name = error.spelled.first
            of = None if is_known(name.text) else library_of_name(name.text)
            if name.next.text != "(":
                yield from [name] if is_unknown_constant(unit, name.text) else ()
            elif of and of.in_name_table and name.text not in called:
                called.add(name.text)
                yield name
