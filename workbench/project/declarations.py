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
_FOR_THIS_FILE = re.compile(r"\b(?:static|typedef|using|enum)\b")


@dataclass(frozen=True)
class Names:
    """A class stands for its members, and `operator` for every operator."""

    declared: frozenset[str]
    defined: frozenset[str]


def names_in(code: str) -> Names:
    """`code` has no comments or strings."""
    declared, defined = set[str](), set[str]()
    for statement, has_body in _outer_statements(code):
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
    return Names(frozenset(declared), frozenset(defined))


def _outer_statements(code: str) -> Iterator[tuple[str, bool]]:
    """Each up to its `;` or its body, with whether it has a body."""
    code = _NO_STATEMENT.sub(" ", code)
    depth = start = 0
    for mark in re.finditer(r"[{};]", code):
        text, start = code[start : mark.start()], mark.end()
        if mark[0] == "}":
            depth = max(depth - 1, 0)
        elif depth:
            depth += mark[0] == "{"
        elif mark[0] == ";":
            yield text, False
        elif not _OPENS_NO_BODY.search(text):
            depth = 1
            yield text, True
