"""Keep a program's own functions in force beside those that HIP has and CUDA lacks.

A function that ties with HIP's is marked as preferred. Where HIP's would fit better, the call says
exactly which function it means. In a template whose instances disagree about that, a forwarder
that fits exactly takes the call.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from workbench.analysis.nodes import CALLS, Node
from workbench.convert.language.vectors import spelling
from workbench.convert.rule import Change, after, before, replace
from workbench.convert.unit import Unit
from workbench.source.tokens import Span, Token, span

_HEADER = "cuda_compat/overloads.h"
_PREFERRED = "CUDA_COMPAT_PREFERRED"
_NOT_CALLS = ("BinaryOperator", "CompoundAssignOperator", "UnaryOperator")

_Parts = tuple[str | Span, ...]


def prefer(function: Node) -> Iterator[Change]:
    """Make this declaration win ties."""
    name, reason = function.token, f"HIP has its own {function.name} for this type."
    opening = name
    while opening and opening.text not in ("(", ""):
        opening = opening.next
    if not name or not opening or not (last := opening.partner):
        return
    while last.next.text not in ("", "{", ";", "=", "->"):
        last = (last.next.text == "(" and last.next.partner) or last.next
    if last.next.text != "->":
        yield replace(after(last), f" {_PREFERRED}", reason=reason, needs=[_HEADER])
    elif start := _auto_before(name):
        yield replace(before(start), f"{_PREFERRED} ", reason=reason, needs=[_HEADER])


def _auto_before(token: Token) -> Token | None:
    while token.text not in ("auto", ""):
        token = token.previous
    return token if token.text else None


def pin(unit: Unit, call: Node) -> Iterator[Change]:
    """Make a call of the user's function reach it, whatever HIP offers under its name."""
    callee, where = call.target, call.spelled
    if not callee or not (_is_template(callee) or any(_conversions(call))):
        return
    reason = f"HIP's own {call.name} would take this call."
    written = [argument.unconverted.spelled for argument in call.arguments]
    if where and (operands := list(filter(None, written))) == written and _is_alone(unit, call):
        if call.name.isidentifier() and (name := call.children[0].token) and _is_template(callee):
            if name.next.text != "<":
                yield replace(after(name), "<>", reason=reason)
        elif _is_template(callee):
            yield replace(where, *_by_name(call, operands), reason=reason)
        else:
            for operand, cast in zip(operands, _conversions(call), strict=True):
                if cast:
                    yield replace(operand, cast, operand, ")", reason=reason)
    elif place := _place_of_forwarder(unit, call, callee):
        yield replace(place, _forwarder(call, callee), reason=reason, needs=[_HEADER])


def _is_template(function: Node) -> bool:
    return "specialized" in function.flags


def _conversions(call: Node) -> list[str]:
    """For each argument, the start of the cast that does its implicit conversion, if it has one."""
    parameters = call.target.parameters if call.target else []
    casts = [""] * (len(call.arguments) - len(parameters))  # The object of a member.
    for argument, parameter in zip(call.arguments[len(casts) :], parameters, strict=True):
        wanted, given = parameter.type.referred, argument.unconverted.type
        is_exact = spelling(wanted).removeprefix("const ") == spelling(given).removeprefix("const ")
        is_value = wanted.is_arithmetic or parameter.type.kind != "reference"
        text = spelling(wanted).removeprefix("const ") if is_value else spelling(parameter.type)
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
    cast = (
        one.unconverted for one, has in zip(call.arguments, _conversions(call), strict=True) if has
    )
    is_shared = any(len(unit.cuda.spelling(one.kind, one)) > len(others) for one in cast)
    return not is_shared and all(_signature(found) == _signature(call) for found in others)


def _signature(call: Node) -> object:
    callee = call.target
    if call.name.isidentifier() and callee and _is_template(callee):
        return callee.span
    return callee and (callee.span, _template_arguments(callee), _conversions(call))


def _template_arguments(function: Node) -> str:
    """The leading ones that can be spelled. The rest are deduced."""
    given = (child for child in function.children if child.kind == "TemplateArgument")
    known = takewhile(lambda one: one.value is not None or one.type.size, given)
    return f"<{', '.join(spelling(one.type if one.value is None else one.value) for one in known)}>"


def _by_name(call: Node, operands: Sequence[str | Span]) -> _Parts:
    """The call, in a form that finds neither HIP's members nor its templates."""
    assert call.target
    callee, casts = call.target, _conversions(call)
    name = callee.name + (f" {_template_arguments(callee)}" if _is_template(callee) else "")
    name = name if "<" in callee.name else name.replace(" <", "<", 1)
    values = [(cast, one, ")" * bool(cast)) for cast, one in zip(casts, operands, strict=True)]
    head: _Parts = (f"{callee.scope}::{name}(",)
    if "member" in callee.flags:
        head = ("(", *values.pop(0), f").{'template ' * _is_template(callee)}{name}(")
    elif "friend" in callee.flags:
        head = (f"{name}(",)
    return (*head, *[part for value in values for part in (", ", *value)][1:], ")")


def _forwarder(call: Node, callee: Node) -> str:
    types = [spelling(parameter.type) for parameter in callee.parameters]
    if "member" in callee.flags:
        types.insert(0, f"{spelling(call.arguments[0].type)}&")
    for index, cast in enumerate(_conversions(call)):
        if cast:
            given = spelling(call.arguments[index].unconverted.type).removeprefix("const ")
            types[index] = f"const {given}&"
    names = "abcdefgh"[: len(types)]
    parameters = ", ".join(map("{} {}".format, types, names))
    body = "".join(map(str, _by_name(call, list(names))))
    sides = " ".join(f"__{side}__" for side in ("host", "device") if side in callee.flags)
    head = f"{sides} inline {spelling(callee.type)} {callee.name}({parameters})"
    return f"\n{head} {_PREFERRED} {{ return {body}; }}"


def _place_of_forwarder(unit: Unit, call: Node, callee: Node) -> Span | None:
    """A template finds an operator on a vector wherever it is declared, but not a function."""
    holder = callee
    while holder.parent and holder.parent.kind not in ("NamespaceDecl", "LinkageSpecDecl"):
        holder = holder.parent
    where = holder.span
    has_class = any(argument.unconverted.type.declaration for argument in call.arguments)
    is_elsewhere = has_class or (where and where.file is not unit.main)
    if "instance" in call.flags and not call.name.isidentifier() and is_elsewhere:
        return Span(unit.main, len(unit.main.text.rstrip()), len(unit.main.text.rstrip()))
    if not where or not where.tokens:
        return None
    last = where.tokens[-1]
    return after(span(last.next if last.next.text == ";" else last))
