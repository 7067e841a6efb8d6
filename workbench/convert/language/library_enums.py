"""Uses of ROCm's enumerations as if they had CUDA's values. The unit is always HIP."""

from collections.abc import Iterator

from workbench.convert.language.library_facts import ENUMERATIONS, Enumeration
from workbench.convert.rule import Report, report
from workbench.convert.unit import Unit
from workbench.convert.warps.values import Threads, integer
from workbench.convert.warps.variables import Variable, depends_on, variable_of
from workbench.findings import Severity
from workbench.source.syntax import call_at, functions
from workbench.source.tokens import Span, Token, span

_MEMBER_PREFIXES = ("HIPBLAS_", "HIPSOLVER_", "HIPRAND_", "rocblas_", "hipDeviceAttribute")


def enumeration_faults(unit: Unit) -> Iterator[Report]:
    for token in unit.named(*ENUMERATIONS):
        facts = ENUMERATIONS[token.text]
        if operand := _cast_operand(token):
            yield from _cast(unit, token, operand, facts)
        elif facts.value > facts.cuda_value:
            for variable in _declared(unit, token):
                yield from _used_as_number(variable, token.text, facts)


def _difference(facts: Enumeration) -> str:
    return f"{facts.member} is {facts.value} where CUDA has {facts.cuda_value}"


def _cast_operand(name: Token) -> Span | None:
    before, after = name.previous, name.next
    call = None
    if before.text == "<" and before.previous.text.endswith("_cast"):
        call = call_at(before.previous)
    elif after.text == "(" and after.next.text != "*":
        call = call_at(name)
    elif (before.text, after.text) == ("(", ")") and (
        before.previous.kind != "name" or before.previous.text == "return"
    ):
        first = last = after.next.next if after.next.text == "-" else after.next
        if first.kind not in ("name", "number") and first.text != "(":
            return None
        last = first.partner or first
        while last.next.text in ("(", "[", ".", "->"):
            last = last.next.partner or last.next.next
        return span(after.next, last)
    return call.arguments[0] if call and len(call.arguments) == 1 else None


def _cast(unit: Unit, name: Token, operand: Span, facts: Enumeration) -> Iterator[Report]:
    members = frozenset(word for word in unit.names if word.startswith(_MEMBER_PREFIXES))
    variables = [variable_of(unit, token) for token in operand.tokens if token.kind == "name"]
    numbers = [integer(token.text) for token in operand.tokens]
    is_typed = any(found and not found.words.isdisjoint(ENUMERATIONS) for found in variables)
    is_offset = facts.value > 0 and any(n and 0 <= n - facts.value < 10 for n in numbers)
    if is_typed or is_offset or depends_on(unit, operand, members | {"cuda_compat"}):
        return
    value = Threads(unit).constant(operand)
    if value is None and len(variables) == 1 and variables[0] and variables[0].initial:
        value = Threads(unit).constant(variables[0].initial)
    if value is not None and 0 <= value - facts.value < 10:
        return
    severity: Severity = "warning" if value is None else "error"
    yield report(
        name,
        severity,
        f"{_difference(facts)}, so on every target a number that was right in CUDA makes a wrong "
        f"{name.text}; choose among the named values instead of casting",
    )


def _declared(unit: Unit, type_name: Token) -> Iterator[Variable]:
    name = type_name.next.next if type_name.next.text == "&" else type_name.next
    if name.kind != "name" or name.next.text in ("(", "["):
        return
    if name.next.text in (",", ")"):  # Perhaps a parameter: look it up from the body.
        owners = (found for found in functions(name.file) if found.head.contains(name))
        uses = [use for f in owners for use in f.body.tokens if use.text == name.text]
        name = uses[0] if uses else name
    if variable := variable_of(unit, name):
        yield variable


def _used_as_number(variable: Variable, type_name: str, facts: Enumeration) -> Iterator[Report]:
    suspects = [use for use in variable.uses if _assumes_small_values(use, facts)]
    if variable.initial and variable.initial.text.replace(" ", "") == "{}" and not variable.changes:
        suspects.append(variable.name)
    for use in suspects:
        yield report(
            use,
            "error",
            f"this uses a {type_name} as a number, but {_difference(facts)}, so it goes wrong on "
            "every target; compare with the named values",
        )


def _assumes_small_values(use: Token, facts: Enumeration) -> bool:
    before, after = use.previous, use.next
    if after.text in ("==", "!="):
        number = integer(after.next.text)
        return number is not None and number < facts.value
    is_index = (before.text, after.text) == ("[", "]")
    is_condition = before.text == "(" and before.previous.text == "if" and after.text == ")"
    is_tested = after.text in ("?", "&&", "||") and before.text not in ("==", "!=", "<", ">")
    return is_index or is_condition or is_tested or before.text == "!"
