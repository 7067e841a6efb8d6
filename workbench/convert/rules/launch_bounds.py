import re

from workbench.convert.rule import BOTH, Results, Unit, replace, report, rule
from workbench.source.syntax import call_at
from workbench.source.tokens import Span, span

_LANES = 4 * 64
"""A compute unit of the gfx9 family has four execution units; later ones need no more."""
_MOST_WAVES = 10


@rule("launch-bounds", "safe", reads=BOTH, triggers={"__launch_bounds__"})
def launch_bounds(unit: Unit) -> Results:
    """Restates `__launch_bounds__` in HIP's unit.

    ## Why
    CUDA's second argument counts blocks per multiprocessor; HIP's counts wavefronts per execution
    unit. Left as it is, it can starve a kernel of registers. The rule asks for as many resident
    threads as the original did: threads times blocks, over 256, rounded up. A third argument,
    which is about clusters, goes.

    ## Example
    ```diff
    -__global__ void __launch_bounds__(64, 16) twice(int* data);
    +__global__ void __launch_bounds__(64, 4) twice(int* data);
    ```
    """
    if not unit.is_cuda:
        yield from _never_restated(unit)
        return
    for call in filter(None, map(call_at, unit.named("__launch_bounds__"))):
        if call.arguments and call.name.is_code:
            yield from _restate(*call.arguments)


def _operand(argument: Span) -> list[str | Span]:
    """HIP's macro counts commas, also those in template arguments."""
    return [argument] if len(argument.tokens) == 1 else ["(", argument, ")"]


def _restate(threads: Span, *rest: Span) -> Results:
    first = _operand(threads) if any(token.text == "," for token in threads.tokens) else [threads]
    if not rest:
        if len(first) > 1:
            yield replace(threads, *first, reason="HIP's macro would split this at the comma.")
        return
    waves = ["(", *_operand(threads), " * ", *_operand(rest[0]), f" + {_LANES - 1}) / {_LANES}"]
    if all(re.fullmatch(r"[1-9]\d{0,8}[uU]?", part.text) for part in (threads, rest[0])):
        waves = [str(-(-int(threads.text.strip("uU")) * int(rest[0].text.strip("uU")) // _LANES))]
    if waves != [rest[0].text] or len(rest) > 1:
        reason = "HIP counts wavefronts per execution unit here, not blocks per multiprocessor."
        yield replace(span(threads, rest[-1]), *first, ", ", *waves, reason=reason)


def _never_restated(unit: Unit) -> Results:
    """Only a number that makes no sense as wavefronts shows that."""
    for bounds in unit.program.of("LaunchBounds"):
        threads, count, *_ = (*(part.value for part in bounds.arguments), None, None)
        if count and count > _MOST_WAVES and bounds.span:
            waves = -(-threads * count // _LANES) if threads else "threads * blocks / 256"
            message = (
                f"HIP reads {count} as wavefronts per execution unit, not as blocks per "
                f"multiprocessor, and the gfx9 family holds at most {_MOST_WAVES}; write {waves}"
            )
            yield report(bounds.arguments[1].span or bounds.span, "warning", message)
