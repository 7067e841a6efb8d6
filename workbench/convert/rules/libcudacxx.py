from collections.abc import Iterable

from workbench.convert import facts
from workbench.convert.rule import Results, Unit, fault, include_instead, report, require, rule
from workbench.source.syntax import function_at
from workbench.source.tokens import Directive, Token

_HEADERS, _NAMES = facts.groups("libcudacxx_headers"), facts.groups("libcudacxx_names")
_ORDER = list(dict.fromkeys(_HEADERS.values()))
_REASON = "ROCm's headers have no libcu++; this one has its common parts."


@rule("libcudacxx", "safe")
def libcudacxx(unit: Unit) -> Results:
    """Supplies the common parts of libcu++: `cuda::std`, atomics, barriers and pipelines.

    ## Why
    ROCm's headers have no libcu++. The code keeps its `cuda::` names, and the includes go to
    support headers. Other parts of libcu++ get an error. A barrier or pipeline whose threads take
    different roles gets a warning, since two warps in one wavefront cannot wait for each other.
    [Support headers](../support-headers.md) lists what is there.

    ## Example
    ```diff
    -#include <cuda/atomic>
    +#include "cuda_compat/libcudacxx_atomic.h"
    ```
    """
    for directive in unit.includes(*_HEADERS):
        yield include_instead(directive, _HEADERS[directive.header or ""], _REASON)
    is_included = any((one.header or "").startswith("cuda/") for one in unit.directives)
    # Not those of `thrust::cuda::` and its like.
    scopes = (one for one in unit.named("cuda") if one.next.text == "::" and not one.qualifier)
    for token in (one.next.next for one in scopes if one.next.next.kind == "name"):
        if header := _NAMES.get(token.text):
            earlier = (one for one in token.file.directives if one.end <= token.start)
            if _ORDER.index(header) > _reach(earlier) and (
                is_included or not unit.declares("cuda")
            ):
                yield require(token, header, _REASON)  # Other headers of CUDA's bring it along.
        elif is_included and not unit.declares(token.text):
            problem = f"cuda::{token.text} is a part of libcu++ that the support headers lack"
            yield fault(token, f"{problem}; write it with what they have, or use AMD's libhipcxx")
    for token in (
        unit.named("producer", "arrive") if _reach(unit.directives) == len(_ORDER) - 1 else ()
    ):
        if token.qualifier == "pipeline_role" or _never_waits(token):
            message = (
                "the lanes of a wavefront move in lockstep, so they deadlock if they wait for each "
                "other from different branches; give each role whole groups of 64 threads"
            )
            yield report(token, "warning", message)


def _reach(directives: Iterable[Directive]) -> int:
    included = (_HEADERS[one.header] for one in directives if one.header in _HEADERS)
    return max(map(_ORDER.index, included), default=-1)


def _never_waits(arrive: Token) -> bool:
    is_call = arrive.text == "arrive" and arrive.is_member and arrive.next.text == "("
    function = function_at(arrive) if is_call else None
    return function is not None and all(one.text != "wait" for one in function.body.tokens)
