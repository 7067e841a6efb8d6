import re

from workbench.convert import facts
from workbench.convert.language.unknown import unknown_uses
from workbench.convert.names import read_table
from workbench.convert.rule import Results, Unit, fault, rule
from workbench.libraries.table import library_of_name, unmirrored_name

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
    for token in unknown_uses(unit):
        problem = "is neither in CUDA 12.9 nor declared in your files, so it stays as it is"
        yield fault(token, f"{token.text} {problem}", "warning", unless_edited=True)


def _problem(name: str) -> str:
    of = library_of_name(name)
    if of and not of.counterpart:
        return of.no_counterpart
    ways = (way for like, way in facts.table("alternatives").items() if re.search(like, name, re.I))
    return f"has no counterpart in ROCm; {next(ways, (of and of.hint) or _LAST_RESORT)}"
