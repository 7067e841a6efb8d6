"""Keep a program's own functions in force beside those that HIP has and CUDA lacks.

A function that ties with HIP's is marked as preferred. Where HIP's would fit better, the call says
exactly which function it means. In a template whose instances disagree about that, a forwarder
that fits exactly takes the call.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from itertools import takewhile

from workbench.analysis.nodes import CALLS, Node, Type
from workbench.convert.language.vectors import spelling
from workbench.convert.rule import Change, Unit, after, before, replace
from workbench.source.tokens import Span, Token

_HEADER = "cuda_compat/overloads.h"
_PREFERRED = "CUDA_COMPAT_PREFERRED"
_NOT_CALLS = ("BinaryOperator", "CompoundAssignOperator", "UnaryOperator")
_SCOPES = ("NamespaceDecl", "LinkageSpecDecl")

_Parts = tuple[str | Span, ...]


def prefer(function: Node) -> Iterator[Change]:
    """Make this declaration win ties."""
    name, reason = function.token, f"HIP has its own {function.name} for this type."
    if not name or not (last := _nearest(name, "(", step=1).partner):
        return
    while last.next.text not in ("", "{", ";", "=", "->"):
        last = (last.next.text == "(" and last.next.partner) or last.next
    if last.next.text != "->":
        yield replace(after(last), f" {_PREFERRED}", reason=reason, needs=[_HEADER])
    elif (start := _nearest(name, "auto", step=-1)).text:
        yield replace(before(start), f"{_PREFERRED} ", reason=reason, needs=[_HEADER])


def _nearest(token: Token, text: str, step: int) -> Token:
    while token.text not in (text, ""):
        token = token.neighbour(step)
    return token


def forward(unit: Unit, instance: Node) -> Iterator[Change]:
    """Make every exact call of an operator template's instance reach it, also from libraries."""
    types = [parameter.type for parameter in instance.parameters]
    if not any((one := found.referred.declaration) and one.function for found in types):
        yield from _forwarder(unit, instance, [""] * len(types), types, may_be_last=True)


def pin(unit: Unit, call: Node) -> Iterator[Change]:
    """Make a call of the user's function reach it, whatever HIP offers under its name."""
    callee, casts = call.target, _conversions(call)
    if not callee or not (_is_template(callee) or any(casts)):
        return
    given = [argument.unconverted for argument in call.arguments]
    types, is_operator = [one.type for one in given], not call.name.isidentifier()
    is_exact = is_operator and is_free_template(callee) and not any(casts)
    if is_exact and _is_near(unit, callee, types):
        return  # Its forwarder takes the call.
    reason = f"HIP's own {call.name} would take this call."
    operands = [where for one in given if (where := one.spelled)]
    if not call.spelled or len(operands) < len(given) or not _is_alone(unit, call):
        is_late = "instance" in call.flags or _is_template(callee)
        yield from _forwarder(unit, callee, casts, types, may_be_last=is_operator and is_late)
    elif not _is_template(callee):
        for operand, cast in zip(operands, casts, strict=True):
            yield from [replace(operand, cast, operand, ")", reason=reason)] if cast else ()
    elif is_operator:
        yield replace(call.spelled, *_by_name(callee, casts, operands), reason=reason)
    elif (name := call.children[0].token) and name.next.text != "<":
        yield replace(after(name), "<>", reason=reason)


def is_free_template(function: Node) -> bool:
    return _is_template(function) and function.flags.isdisjoint(("member", "friend"))


def _is_template(function: Node) -> bool:
    return "specialized" in function.flags


def _conversions(call: Node) -> list[str]:
    """For each argument, the start of the cast that does its implicit conversion, if it has one."""
    parameters = call.target.parameters if call.target else []
    casts = [""] * (len(call.arguments) - len(parameters))  # The object of a member.
    for argument, parameter in zip(call.arguments[len(casts) :], parameters, strict=True):
        wanted, given = parameter.type.referred, argument.unconverted.type
        is_exact = _plain(wanted) == _plain(given)
        is_value = wanted.is_arithmetic or parameter.type.kind != "reference"
        text = _plain(wanted) if is_value else spelling(parameter.type)
        casts.append("" if is_exact else f"static_cast<{text}>(")
    return casts


def _is_alone(unit: Unit, call: Node) -> bool:
    """Whether one edit of its text suits every instance of its template or use of its macro."""
    if call.flags.isdisjoint(("instance", "macro")):
        return True
    if call.spelled and call.spelled.file is not unit.main:
        return False  # Other files may have other instances.
    others = [found for kind in (*CALLS, *_NOT_CALLS) for found in unit.cuda.spelling(kind, call)]
    # A macro may put its argument in other places too.
    pairs = zip(call.arguments, _conversions(call), strict=True)
    cast = (argument.unconverted for argument, conversion in pairs if conversion)
    is_shared = any(len(unit.cuda.spelling(one.kind, one)) > len(others) for one in cast)
    return not is_shared and all(_signature(found) == _signature(call) for found in others)


def _signature(call: Node) -> object:
    callee = call.target
    if call.name.isidentifier() and callee and _is_template(callee):
        return callee.span
    return callee and (callee.span, _template_arguments(callee), _conversions(call))


def _template_arguments(function: Node) -> str:
    """The leading types, or else the leading values. The rest are deduced.

    A type and then a value would also fit HIP's templates, which do not compile for them.
    """
    given = [child for child in function.children if child.kind == "TemplateArgument"]
    types = [spelling(one.type) for one in takewhile(lambda one: one.type.referred.size, given)]
    values = [str(one.value) for one in takewhile(lambda one: one.value is not None, given)]
    return f"<{', '.join(types or values)}>"


def _by_name(callee: Node, casts: Sequence[str], operands: Sequence[str | Span]) -> _Parts:
    """A call, in a form that finds neither HIP's members nor its templates."""
    gap = " " * callee.name.endswith("<")
    name = callee.name + (gap + _template_arguments(callee) if _is_template(callee) else "")
    values = [(cast, one, ")" * bool(cast)) for cast, one in zip(casts, operands, strict=True)]
    head: _Parts = (f"{callee.scope}::{name}(",)
    if "member" in callee.flags:
        head = ("(", *values.pop(0), f").{'template ' * _is_template(callee)}{name}(")
    elif "friend" in callee.flags:
        head = (f"{name}(",)
    return (*head, *[part for value in values for part in (", ", *value)][1:], ")")


def _forwarder(
    unit: Unit, callee: Node, casts: Sequence[str], given: Sequence[Type], *, may_be_last: bool
) -> Iterator[Change]:
    """It follows `callee`, or ends the main file: templates find operators on vectors there too."""
    types = [f"{spelling(given[0])}&"] * ("member" in callee.flags)
    types += (spelling(parameter.type) for parameter in callee.parameters)
    types = [f"{_constant(given[at])}&" if casts[at] else own for at, own in enumerate(types)]
    names = list("abcdefgh"[: len(types)])
    sides = " ".join(f"__{side}__" for side in ("host", "device") if side in callee.flags)
    parameters = ", ".join(map("{} {}".format, types, names))
    head = f"{sides} inline {spelling(callee.type)} {callee.name}({parameters}) {_PREFERRED}"
    pairs = zip(types, names, strict=True)
    moved = (f"static_cast<{of}>({name})" if of.endswith("&&") else name for of, name in pairs)
    body = "".join(map(str, _by_name(callee, casts, list(moved))))
    holder = [callee, *takewhile(lambda one: one.kind not in _SCOPES, callee.ancestors())][-1]
    last = holder.span.tokens[-1] if holder.span and holder.span.tokens else None
    if may_be_last and not _is_near(unit, callee, given):
        last = next((t for t in reversed(unit.main.tokens) if not (t.directive or t.branch)), None)
    if last:
        reason = f"HIP's own {callee.name} would take calls of this one."
        place = after(last.next if last.next.text == ";" else last)
        yield replace(place, f"\n{head} {{ return {body}; }}", reason=reason, needs=[_HEADER])


def _is_near(unit: Unit, callee: Node, given: Sequence[Type]) -> bool:
    """Whether a forwarder can follow `callee`: no other file shares it, and its types are known."""
    is_main = callee.span is not None and callee.span.file is unit.main
    return is_main and not any(one.referred.declaration for one in given)


def _plain(type_: Type) -> str:
    return spelling(dataclasses.replace(type_, is_const=False))


def _constant(type_: Type) -> str:
    return spelling(dataclasses.replace(type_, is_const=True))
