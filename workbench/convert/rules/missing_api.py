from collections.abc import Iterator

from workbench.convert.names import read_table
from workbench.convert.rule import Result, report, rule
from workbench.convert.rules import _alternatives as alternatives
from workbench.convert.rules._usage import free_uses, severity_at
from workbench.convert.tokens import Token
from workbench.convert.unit import Unit


@rule("missing-api", "report")
def missing_api(unit: Unit) -> Iterator[Result]:
    """Reports the parts of CUDA's API that have no counterpart, with the alternative.

    ## Why

    Some of CUDA's calls, and some whole libraries such as cuDNN and NPP, have nothing in ROCm that
    a rename could reach. They stay as they are, so the port does not compile until you replace
    them. Code in an inactive `#if` branch or an unused macro is not reported.

    ## Example

    ```cpp
    auto status = cudnnCreate(&handle);
    ```

    gets the error

    ```text
    cudnnCreate is part of cuDNN, which ROCm does not mirror; use MIOpen
    ```
    """
    missing = read_table("missing.txt").keys() & unit.names
    foreign = {name for name in unit.names if alternatives.LIBRARY_NAME.match(name)}
    names = sorted(name for name in missing | foreign if name in missing or not unit.declares(name))
    for token in free_uses(unit, *names):
        if _needs_declaration(token) and (severity := severity_at(unit, token)):
            yield report(token, severity, _message(token.text), unless_edited=True)


def _needs_declaration(token: Token) -> bool:
    is_pasted = "##" in (token.previous.text, token.next.text)
    return not is_pasted and (not token.directive or token.in_macro_body)


def _message(name: str) -> str:
    if library := alternatives.library_of_name(name):
        return f"{name} is part of {library[0]}, which ROCm does not mirror; {library[1]}"
    return f"{name} has no counterpart in ROCm; {alternatives.advice(name)}"
