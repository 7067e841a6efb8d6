from collections.abc import Iterator

from workbench.convert.language.results import is_compiled
from workbench.convert.names import cuda_names
from workbench.convert.rule import Result, report, rule
from workbench.convert.rules._usage import free_uses, severity_at
from workbench.convert.unit import Unit
from workbench.libraries.headers import hip_header


@rule("cuda-leftovers", "report", reads=("hip",))
def cuda_leftovers(unit: Unit) -> Iterator[Result]:
    """Finds names and headers of CUDA's that an earlier port left behind.

    ## Why
    They do not compile as HIP. `workbench check` reports them; `workbench convert` on the same
    file renames them. Code for NVIDIA's compiler, and names that the program defines, are fine.

    ## Example
    ```cpp
    #include <hip/hip_runtime.h>
    void wait() { cudaDeviceSynchronize(); }
    ```
    gets an error.
    """
    table = cuda_names()
    for token in free_uses(unit, *(table.keys() & unit.names)):
        is_whole = "##" not in (token.previous.text, token.next.text)
        if is_whole and is_compiled(unit, token) and (severity := severity_at(unit, token)):
            way = f"write {table[token.text]}"
            message = f"HIP does not declare {token.text}; {way}"
            yield report(token, severity, message, unless_edited=not unit.settings.thorough)
    for directive in unit.directives:
        header = directive.header if directive not in unit.sources.included else None
        ported = hip_header(header) if header else None
        if ported and ported != header and (severity := severity_at(unit, directive.hash)):
            message = f"{header} is CUDA's; include <{ported}>"
            yield report(
                directive.tokens[0], severity, message, unless_edited=not unit.settings.thorough
            )
