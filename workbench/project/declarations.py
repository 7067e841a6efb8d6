"""What a file declares and defines, by its text alone, so also if it does not compile."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_NO_STATEMENT = re.compile(r"(?m)^[ \t]*#(?:.*\\\r?\n)*.*|'(?:\\.|[^'\\\n])'")
_OPENS_NO_BODY = re.compile(r"\bnamespace\b[\w\s:]*$|\bextern\s*$")
_CLASS = re.compile(r"\b(?:class|struct)\s+(?:\w+\s+)*?(\w+)\s*(?:final\s*)?(?::[^:].*)?$", re.S)
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")
_FUNCTION = re.compile(r"\b(operator)\b|\b(?!__)(\w+)\s*\(")
_VARIABLE = re.compile(r"(\w+)\s*(?:\[[^]]*\]\s*)*(?:,|$)")
_OWNER = re.compile(r"(\w+)\s*::\s*(?:operator\b|~?\w+\s*(?:[(\[]|$))")
_MACRO_CALL = re.compile(r"\s*(?!__|static_assert\b)\w+\s*\(|[^(=]*\b(?!__)\w+\([^()*]*\)\s*\(")
_FOR_THIS_FILE = re.compile(r"\b(?:static|typedef|using|enum)\b")


@dataclass(frozen=True)
class Names:
    """A class stands for its members, and `operator` for every operator."""

    declared: frozenset[str]
    defined: frozenset[str]
    may_define_more: bool
    """A macro is called where a definition, or its name, would stand."""


def names_in(code: str) -> Names:
    """`code` has no comments or strings."""
    declared, defined = set[str](), set[str]()
    statements = list(_outer_statements(code))
    for statement, has_body in statements[:-1]:
        head = statement
        while _TEMPLATE_ARGUMENTS.search(head):
            head = _TEMPLATE_ARGUMENTS.sub(" ", head)
        head = head.partition("=")[0].strip()
        if _FOR_THIS_FILE.search(head.partition("(")[0]):
            continue
        if has_body and (found := _CLASS.search(head)):
            declared.add(found[1])
        elif re.fullmatch(r"(?:class|struct)\s+\w+", head):
            continue
        elif found := _FUNCTION.search(head):
            names = _OWNER.findall(head[: found.end()])
            (defined if has_body else declared).update(names, [found[1] or found[2]])
        else:
            is_extern = head.startswith("extern") and "=" not in statement
            names = _OWNER.findall(head) + _VARIABLE.findall(head)
            (declared if is_extern else defined).update(names)
    has_macro = any(_MACRO_CALL.match(statement) for statement, _ in statements)
    return Names(frozenset(declared), frozenset(defined), has_macro)


def _outer_statements(code: str) -> Iterator[tuple[str, bool]]:
    """Each up to its `;` or its body, with whether it has a body. The last is what is left."""
    code = _NO_STATEMENT.sub(" ", code)
    depth = start = 0
    for mark in re.finditer(r"[{};]", code):
        text, start = code[start : mark.start()], mark.end()
        if mark[0] == "}":
            if not depth:  # The end of a namespace.
                yield text, False
            depth = max(depth - 1, 0)
        elif depth:
            depth += mark[0] == "{"
        elif mark[0] == ";":
            yield text, False
        elif not _OPENS_NO_BODY.search(text):
            depth = 1
            yield text, True
    yield code[start:], False
