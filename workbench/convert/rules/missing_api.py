import re
from collections.abc import Iterator
from functools import cache

from workbench.convert import facts
from workbench.convert.names import cuda_names, is_known, read_table
from workbench.convert.rule import Results, Unit, fault, rule
from workbench.libraries.table import library_of_name, unmirrored_name
from workbench.source.tokens import Token

_FAMILY = re.compile(
    r"CU(?:BLAS|FFT|RAND|SOLVER(?:DN|RF)?|SPARSE)_|NVRTC_|CU(?:DA)?_[A-Z]+_"
    r"|cudaError(?=[A-Z])|cuda(?:[A-Z][a-z]+){2}(?=[A-Z])"
)
_LAST_RESORT = "leave it out, or keep it for NVIDIA under #ifndef __HIP_PLATFORM_AMD__"


@rule("missing-api", "report")
def missing_api(unit: Unit) -> Results:
    """Reports the parts of CUDA's API that have no counterpart, with the alternative.

    ## Why
    Some of CUDA's calls, and some whole libraries such as cuDNN and NPP, have nothing in ROCm that
    a rename could reach. They stay as they are, so the port does not compile until you replace
    them. Code in an inactive `#if` branch or an unused macro is not reported.

    A call or a constant that is named like CUDA's, but that neither CUDA 12.9 nor your files
    declare, gets a warning. It may come from a later CUDA.

    ## Example
    ```cpp
    auto status = cudnnCreate(&handle);
    ```
    gets the error
    ```text
    cudnnCreate is part of cuDNN, which ROCm does not mirror; use MIOpen
    ```
    """
    foreign = (name for name in unit.names if unmirrored_name(name) and not unit.declares(name))
    for token in unit.code_uses(*read_table("missing.txt"), *foreign):
        yield fault(token, f"{token.text} {_problem(token.text)}", unless_edited=True)
    for token in _unknown_uses(unit):
        problem = "is neither in CUDA 12.9 nor declared in your files, so it stays as it is"
        yield fault(token, f"{token.text} {problem}", "warning", unless_edited=True)


def _problem(name: str) -> str:
    of = library_of_name(name)
    if of and not of.counterpart:
        return of.no_counterpart
    ways = (way for like, way in facts.table("alternatives").items() if re.search(like, name, re.I))
    return f"has no counterpart in ROCm; {next(ways, (of and of.hint) or _LAST_RESORT)}"


def family(name: str) -> str | None:
    """The prefix that a constant shares with its kin, such as `CUFFT_` or `cudaDevAttr`."""
    found = _FAMILY.match(name)
    return found[0] if found else None


@cache
def _families() -> set[str | None]:
    return set(map(family, (*cuda_names(), *read_table("missing.txt")))) - {None}


def is_unknown_constant(unit: Unit, name: str) -> bool:
    """It looks like CUDA's and is in no table: a later CUDA's, or from an absent header."""
    return not is_known(name) and family(name) in _families() and not unit.declares(name)


def _unknown_uses(unit: Unit) -> Iterator[Token]:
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
