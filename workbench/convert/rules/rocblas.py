import re

from workbench.convert import facts
from workbench.convert.names import cuda_names, hip_name, read_table
from workbench.convert.rule import Results, fault, include_instead, replace, require, rule, supply
from workbench.convert.rules.status_cases import drop_label
from workbench.convert.unit import Unit
from workbench.libraries.headers import GUARDS, HIP_HEADERS
from workbench.source.syntax import call_at
from workbench.source.tokens import Token, span

_HEADERS = [name for name, header in HIP_HEADERS.items() if header == "hipblas/hipblas.h"]
_GUARDS = [name for name, guard in GUARDS.items() if guard == "HIPBLAS_H"]
_CALLS = "cuda_compat/rocblas_calls.h"
_HAS_OWN_TYPES = re.compile(r"rocblas_(?:[cz]|h[a-z]{3}|i[cz]a|sc(?:asum|nrm2)|dz)")


@rule("rocblas", "opt-in")
def rocblas(unit: Unit) -> Results:
    """Moves cuBLAS to rocBLAS instead of hipBLAS.

    ## Why
    hipBLAS is a thin layer over rocBLAS that mirrors cuBLAS. Calling rocBLAS directly drops that
    layer and opens its extensions. Calls with complex or half arguments, and the `GemmEx` calls,
    go through a support header, since rocBLAS has its own types for them. A name that rocBLAS lacks
    is an error. `workbench convert --roc` turns this rule on.

    ## Example
    ```diff
    -auto status = cublasSscal(handle, n, &alpha, x, 1);
    +auto status = rocblas_sscal(handle, n, &alpha, x, 1);
    ```
    """
    for directive in unit.includes(*_HEADERS):
        yield include_instead(directive, "rocblas/rocblas.h", "rocBLAS replaces cuBLAS.")
    for token in unit.named(*_GUARDS):
        yield replace(token, "ROCBLAS_H", reason="This is rocBLAS's include guard.", priority=1)
    names = (name for name in unit.names if (hip_name(name) or "").lower().startswith("hipblas"))
    for token in unit.uses(*names):
        yield from _convert(token)


def _convert(token: Token) -> Results:
    name, call = read_table("rocblas.txt").get(token.text), call_at(token)
    reason = f"rocBLAS's name for {token.text} is {name}."
    if product := facts.table("mixed_products").get(token.text):
        reason = "rocBLAS takes its own data types, and a second matrix for the result."
        yield supply(token, product, reason, _CALLS)
    elif cuda_names()[token.text].lower().startswith(("hipblas_compute_", "hipblascomputetype")):
        yield require(token.file, _CALLS, "rocBLAS has no compute types of this form.")
    elif name and call and _HAS_OWN_TYPES.match(name) and not name.endswith("_handle"):
        reason += " It has its own number types."
        yield supply(span(token, call.opening), f"call_rocblas({name}, ", reason, _CALLS)
    elif name:
        yield replace(token, name, reason=reason)
    elif token.previous.text == "case" and token.next.text == ":":
        yield drop_label(token, "not in rocBLAS")._replace(priority=1)
    else:
        way = "hipBLAS has, so convert without the rule rocblas"
        yield fault(token, f"rocBLAS has no {token.text}; {way}")
