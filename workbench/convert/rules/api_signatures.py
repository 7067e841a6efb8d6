from typing import Any

from workbench.convert import facts
from workbench.convert.names import hip_name
from workbench.convert.rule import Change, Results, When, after, fault, replace, replacement, rule
from workbench.convert.unit import Unit
from workbench.source.syntax import NULLS, Call
from workbench.source.tokens import Span

_CASTS, _SYMBOLS, _FORMS = map(facts.table, ("casts", "symbols", "forms"))


@rule("api-signatures", "safe")
def api_signatures(unit: Unit) -> Results:
    """Adapts calls whose counterpart takes other arguments.

    ## Why
    CUDA's C++ overloads and templates accept more than HIP's C functions do, and a few functions
    differ in their parameters. Each call gets the function that HIP has for its form, and the casts
    that CUDA's templates would make. A form that HIP cannot express is an error.

    ## Example
    ```diff
    -auto created = cudaEventCreate(&event, cudaEventDisableTiming);
    -auto set = cudaFuncSetCacheConfig(scale<float>, cudaFuncCachePreferL1);
    +auto created = hipEventCreateWithFlags(&event, hipEventDisableTiming);
    +auto set = hipFuncSetCacheConfig((const void *)scale<float>, hipFuncCachePreferL1);
    ```
    """
    for call in unit.calls(*_CASTS):
        yield from _casts(call)
    for call in unit.calls(*_SYMBOLS):
        for symbol in call.arguments[_SYMBOLS[call.name.text] :][:1]:
            if not symbol.text.startswith(("&", "(")):
                yield replace(symbol, "&", symbol, reason="HIP takes the symbol's address.")
    for call in unit.calls(*(key.partition("/")[0] for key in _FORMS)):
        name = call.name.text
        form = _FORMS.get(f"{name}/{len(call.arguments)}", _FORMS.get(name, {}))
        fits = "location" not in form or _is_location(unit, call.arguments[form["location"]])
        if fits and (unit.is_c or "only_in_c" not in form):
            yield from _adapt(call, form)


def _casts(call: Call) -> Results:
    name = call.name.text
    when = When(off=("rocblas",) if (hip_name(name) or "").startswith("hipblas") else ())
    for positions, to in _CASTS[name].items():
        for index, argument in enumerate(call.arguments):
            if str(index) in positions.split() and argument.tokens and not _is_cast(argument, to):
                reason = f"ROCm's {name} takes a {to} here."
                yield replace(argument, f"({to})", *_operand(argument), reason=reason, when=when)


def _is_cast(argument: Span, to: str) -> bool:
    text, to = "".join(token.text for token in argument.tokens), to.replace(" ", "")
    fitting = (to, "void*") if to == "constvoid*" else (to,)
    return any(text.startswith((f"({name})", f"reinterpret_cast<{name}>")) for name in fitting)


def _operand(argument: Span) -> tuple[str | Span, ...]:
    """The argument, in brackets if a cast would not cover all of it."""
    texts = [token.text for token in argument.tokens]
    is_loose = not {"+", "-", "?", "|", "="}.isdisjoint(texts) or "*" in texts[1:]
    return ("(", argument, ")") if is_loose or argument.first.in_macro_body else (argument,)


def _is_location(unit: Unit, argument: Span) -> bool:
    is_typed = any(node.spelled == argument for node in unit.passes.of_type("cudaMemLocation"))
    return is_typed or argument.text.startswith(("{", "cudaMemLocation"))


def _adapt(call: Call, form: dict[str, Any]) -> Results:
    name, arguments, problem = call.name.text, call.arguments, form.get("problem")
    parts = [replacement(call.name, form["name"].format(hip_name(name)))] if "name" in form else []
    parts += [replacement(after(arguments[-1]), f", {form['add']}")] if "add" in form else []
    if parts:
        reason = f"HIP has {name} with {len(arguments)} arguments in this form."
        yield Change(tuple(parts), reason, tuple(form.get("needs", ())))
    for index, what in [form["drop"]] if "drop" in form else ():
        reason = f"HIP takes no {what}."
        if arguments[index].text in NULLS:
            unwanted = Span(call.name.file, arguments[index].start, arguments[index + 1].start)
            yield replace(unwanted, reason=reason)
        elif "keep" in form:
            yield replace(call.name, form["keep"], reason=reason, needs=form["needs"])
        else:
            problem = f"takes no {what}; do without, and pass a null pointer"
    if problem:
        yield fault(call.name, f"ROCm's counterpart of {name} {problem}")
