from collections.abc import Iterator

from workbench.convert.language.results import is_device_only, is_nvcc_source
from workbench.convert.language.types import SIZES, type_of
from workbench.convert.rule import Result, require, rule
from workbench.convert.unit import Unit
from workbench.convert.warps.variables import operand_start, variable_of
from workbench.source.syntax import Call, call_at, function_at
from workbench.source.tokens import Span

_NAMES = ("min", "max")
_NOT_OF_THE_TYPE = {"const", "volatile", "__shared__", "__restrict__", "extern", "*", "&", "["}


@rule("min-max", "safe", triggers=_NAMES)
def min_max(unit: Unit) -> Iterator[Result]:
    """Supplies CUDA's overloads of `min` and `max`, where a call may need one that HIP lacks.

    ## Why
    In host code HIP has only `int min(int, int)`: `min(0.5f, 2.75f)` compiles, and gives 0. In
    device code it turns mixed arguments into `double`, so `min(i, threadIdx.x)` is no longer an
    unsigned integer. The calls stay as they are, and `cuda_compat/min_max.h` adds
    the overloads. A file whose calls HIP already gets right does not include it.

    ## Example
    ```cpp
    float low = max(host[0], 0.25f);
    ```
    becomes
    ```cpp
    #include "cuda_compat/min_max.h"
    float low = max(host[0], 0.25f);
    ```
    """
    for file in unit.files if is_nvcc_source(unit) else ():
        calls = filter(None, map(call_at, file.named(*_NAMES)))
        if call := next((call for call in calls if _needs_overloads(unit, call)), None):
            reason = f"HIP lacks overloads of {call.name.text} that CUDA has."
            yield require(file, "cuda_compat/min_max.h", reason=reason)


def _needs_overloads(unit: Unit, call: Call) -> bool:
    name, before = call.name, call.name.previous
    is_qualified = before.text == "::" and before.previous.text.endswith((">", "std", "thrust"))
    if is_qualified or before.text in (".", "->") or len(call.arguments) != 2:
        return False
    function = function_at(name)
    in_code = name.in_macro_body or (function and function.body.contains(name))
    if not in_code and (before.kind == "name" or before.text in ("&", "*", ">")):
        return False  # A declaration.
    if any(not unit.is_likely_inactive(macro.hash) for macro in unit.macros.get(name.text, ())):
        return False
    types = [type_of(unit, argument.tokens) for argument in call.arguments]
    promoted = {"int" if found and SIZES[found] < SIZES["int"] else found for found in types}
    if not is_device_only(name):
        return promoted != {"int"}
    if None in promoted:
        return not promoted & {"float"} and not _are_alike(unit, *call.arguments)
    return len(promoted) > 1


def _are_alike(unit: Unit, first: Span, second: Span) -> bool:
    """Whether two expressions of an unknown type show that it is the same one."""

    def origin(expression: Span) -> object:
        tokens = expression.tokens
        if not tokens or operand_start(tokens[-1]) is not tokens[0]:
            return expression
        if tokens[-1].previous.text in (".", "->"):
            return tokens[-1].text
        variable = variable_of(unit, tokens[0]) if tokens[-1].text != ")" else None
        return variable.words - _NOT_OF_THE_TYPE if variable else expression

    return origin(first) == origin(second) != {"auto"}
