from workbench.analysis.nodes import Node
from workbench.convert.rule import Results, Unit, require, rule
from workbench.source.syntax import call_at
from workbench.source.tokens import Token

_NAMES = ("min", "max")


@rule("min-max", "safe", triggers=_NAMES)
def min_max(unit: Unit) -> Results:
    """Supplies CUDA's overloads of `min` and `max`, where a call may need one that HIP lacks.

    ## Why
    In host code HIP has only `int min(int, int)`: `min(0.5f, 2.75f)` compiles, and gives 0. In
    device code it turns mixed arguments into `double`, so `min(i, threadIdx.x)` is no longer an
    unsigned integer. The calls stay as they are, and `cuda_compat/min_max.h` adds
    the overloads. A file whose calls HIP already gets right does not include it.

    ## Example
    ```diff
    +#include "cuda_compat/min_max.h"
     float low = max(host[0], 0.25f);
    ```
    """
    for token in unit.uses(*_NAMES) if unit.is_for_nvcc and unit.is_parsed else ():
        if _needs_overloads(unit, token):
            reason = f"HIP lacks overloads of {token.text} that CUDA has."
            yield require(token.file, "cuda_compat/min_max.h", reason)


def _needs_overloads(unit: Unit, name: Token) -> bool:
    calls = [node for node in unit.passes.at(name) if node.role == "callee"]
    known = [node.parent for node in calls if node.parent and node.target]
    if any(map(_differs, known)):
        return True
    # Other files may use a header's template or macro with other types.
    is_open = name.file is not unit.main and (name.directive or len(known) < len(calls))
    call = None if name.qualifier else call_at(name)
    return bool((is_open or not known) and call and len(call.arguments) == 2)


def _differs(call: Node) -> bool:
    callee = call.target
    if not callee or "library" not in callee.flags or callee.scope:
        return False
    types = {argument.unconverted.type.name for argument in call.arguments}
    return len(types) > 1 or (call.may_run_on_host and callee.type.name != "int")
