from collections import defaultdict
from itertools import islice

from workbench.convert import facts
from workbench.convert.rule import BOTH, Results, Unit, report, require, rule
from workbench.includes import follow_includes
from workbench.source.tokens import Directive, SourceFile, Token

_HEADERS = facts.groups("implicit_includes")


@rule("implicit-includes", "safe", reads=BOTH, triggers=_HEADERS)
def implicit_includes(unit: Unit) -> Results:
    """Includes `<string.h>`, `<assert.h>` and `<math.h>` where a file relies on nvcc to do so.

    ## Why
    nvcc includes them in every file. HIP's runtime header promises none, so `memset` in host code
    finds only the device's version. Without `<math.h>`, host code's `sqrt` of a `float` compiles
    but works in `double`, and so rounds differently; `<cmath>` has the overloads only in `std`.

    ## Example
    ```diff
    +#include <string.h>
     int main() { memset(buffer, 0, size); }
    ```
    """
    calls: dict[tuple[SourceFile, str], list[Token]] = defaultdict(list)
    for token in unit.named(*_HEADERS.keys() - unit.macros.keys()) if unit.is_for_nvcc else ():
        header, is_call = _HEADERS[token.text], token.next.text == "("
        if header == "math.h":
            is_call = is_call and token.qualifier != "std" and not unit.is_device_only(token)
        if not token.is_member and (is_call or (token.in_macro_body and header != "math.h")):
            calls[token.file, header].append(token)
    for (file, header), tokens in calls.items():
        if _reaches(unit, header, tokens[0]):
            continue
        if unit.is_cuda:
            reason = f"nvcc includes <{header}> unasked, and {tokens[0].text} needs it."
            yield require(file, header, reason)
        elif header == "string.h":  # Another header may bring it, so the compiler decides.
            failed = {error.spelled.first for error in unit.hip.errors if error.spelled}
            for token in islice(filter(failed.__contains__, tokens), 1):
                problem = "nvcc includes <string.h> unasked and HIP does not"
                yield report(token, "error", f"{problem}; include it for {token.text}")


def _reaches(unit: Unit, header: str, use: Token) -> bool:
    """Whether a file is sure to include `header` before `use`, itself or by way of others."""

    def includes(file: SourceFile) -> list[Directive]:
        seen = (one for one in file.directives if file is not use.file or one.end <= use.start)
        return [one for one in seen if one.branch in (None, use.branch)]

    spellings = [header] if header == "math.h" else [header, f"c{header.removesuffix('.h')}"]
    files = follow_includes(use.file, includes, lambda one, _: unit.sources.included.get(one))
    return any(one.header in spellings for file in files for one in includes(file))
