import re

from workbench.convert.rule import Results, Unit, When, report, rule
from workbench.source.syntax import call_at, function_at

_COUNT = "multiProcessorCount"
_ASSIGNMENT = re.compile(r"(\w+)\s*[*+]?=(?!=)([^;]*)")
_UPPER_BOUND = re.compile(r"([^<>]*)<=?\s*(?:\d+|[A-Z_\d]+)\s*")
_ON_LARGE_TARGETS = When(target=lambda target: target.multiprocessors > 192)
_MESSAGE = (
    "this limits a size that grows with the multiprocessors, and on {targets} there are more of "
    "them than on NVIDIA's GPUs; cap the size, or raise the limit"
)


@rule("multiprocessor-limit", "report", triggers={_COUNT})
def multiprocessor_limit(unit: Unit) -> Results:
    """Finds assertions that put a fixed limit on a size that grows with the multiprocessors.

    ## Why
    A grid that fills the GPU is sized by `multiProcessorCount`. An A100 has 108 of them, and an
    MI300X has 304. So a limit that holds on NVIDIA's GPUs may stop the port. `verify` tells whether
    it does.

    ## Example
    ```cpp
    int blocks = 4 * prop.multiProcessorCount;
    assert(blocks < 1024);
    ```
    gets a warning.
    """
    for function in filter(None, dict.fromkeys(map(function_at, unit.named(_COUNT)))):
        grown = {_COUNT}
        for name, value in _ASSIGNMENT.findall(function.body.text):
            grown |= {name} if grown.intersection(re.findall(r"\w+", value)) else set()
        calls = (call_at(token) for token in function.body.tokens if token.text == "assert")
        for call in filter(None, calls):
            test = "".join(part.text for part in call.arguments).replace("->", ".")
            bounded = filter(None, map(_UPPER_BOUND.fullmatch, test.split("&&")))
            if any(grown.intersection(re.findall(r"\w+", one[1])) for one in bounded):
                yield report(call.name, "warning", _MESSAGE, when=_ON_LARGE_TARGETS)
