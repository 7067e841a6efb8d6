import re
from collections.abc import Iterator

from workbench.convert.names import cuda_names, read_table
from workbench.convert.rule import Change, Results, Unit, replace, rule
from workbench.convert.rules.missing_api import family, is_unknown_constant
from workbench.source.syntax import call_at
from workbench.source.tokens import Span, Token, span

_STATUS = r"cudaError|\w*(?:_ERROR|_STATUS_)"


@rule("status-cases", "safe")
def status_cases(unit: Unit) -> Results:
    """Comments out the `case` labels for values that ROCm lacks, or has under two of CUDA's names.

    ## Why
    A `switch` that describes every status of a library names some that ROCm never returns. Such a
    label would not compile, and no value could reach it. Only the label goes: its statements stay,
    since another case may fall through to them. In a comparison, such a status becomes -1, which
    no call returns. A label from a later CUDA goes too, where the switch has known labels of its
    kind. A macro that stands for a whole case, such as `CASE(CUFFT_LICENSE_ERROR)`, goes whole.

    ## Example
    ```diff
    -const char *describe(cufftResult status) {
    +const char *describe(hipfftResult status) {
       switch (status) {
    -    case CUFFT_LICENSE_ERROR: return "licence";
    +    /* case CUFFT_LICENSE_ERROR: not in ROCm */ return "licence";
         default: return "other";
       }
     }
    ```
    """
    names, missing = cuda_names(), read_table("missing.txt")
    cases = dict(_cases(unit))
    labels = [label for label in cases if label.text.startswith(("cuda", "CU", "NVRTC_"))]
    switch = {label: cases[label].first.enclosing for label in labels}
    kinds = {(switch[label], family(label.text)) for label in labels if label.text in names}
    unknown = (label for label in labels if is_unknown_constant(unit, label.text))
    later = {label for label in unknown if (switch[label], family(label.text)) in kinds}
    first: dict[tuple[object, ...], Token] = {}
    # Of two labels for one value, that with HIP's spelling stays.
    labels.sort(key=lambda label: names.get(label.text, "")[3:].lower() not in label.text.lower())
    for label in labels:
        note = "not in ROCm" if label.text in missing or label in later else ""
        if label.text in names:
            kept = first.setdefault((switch[label], label.branch, names[label.text]), label)
            note = f"in ROCm the same as {kept.text}" if kept is not label else ""
        if note and not unit.is_users(label):
            yield drop_label(label, note, cases[label])
    for token in unit.uses(*missing.keys() & unit.like(_STATUS)):
        if {token.previous.text, token.next.text} & {"==", "!="}:
            reason = f"ROCm never returns {token.text}."
            yield replace(token, f"-1 /* {token.text}: not in ROCm */", reason=reason)


def _cases(unit: Unit) -> Iterator[tuple[Token, Span]]:
    """Each label with its text, which is all of a macro that stands for a whole case."""
    for label in (one.next for one in unit.named("case") if one.next.next.text == ":"):
        own = label.directive
        if not (own and own.macro and own.parameters and label.is_parameter):
            yield label, span(label.previous, label.next)
        elif own.body[0] is label.previous and re.search(r"\b(return|break)\b", own.span.text):
            for call in filter(None, map(call_at, unit.named(own.macro.text))):
                if call.name.is_code and call.name.previous.text != ":":
                    given = call.arguments[own.parameters.index(label.text) :]
                    yield from ((one.first, call.span) for one in given[:1])


def drop_label(label: Token, note: str, where: Span | None = None) -> Change:
    where, comment = where or span(label.previous, label.next), f"/* case {label.text}: {note} */"
    return replace(where, comment, reason=f"{label.text} is {note}.")
