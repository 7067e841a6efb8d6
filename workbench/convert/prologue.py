"""Where the includes that a port needs go.

nvcc reads its runtime before a file's first line, so the user's macros and headers never affect
it. The added includes go first for the same reason.
"""

from collections.abc import Sequence

from workbench.libraries.headers import HIP_HEADERS, HIP_RUNTIME
from workbench.source.includes import Sources
from workbench.source.memo import remembered
from workbench.source.tokens import Directive, SourceFile, Token

ONE_SOURCE_MARK = "// This file builds both as CUDA and as HIP."


@remembered
def is_one_source(file: SourceFile) -> bool:
    return any(found.text == ONE_SOURCE_MARK for found in file.comments)


def leading_runtime(file: SourceFile, sources: Sources) -> Directive | None:
    """The file's own include of the runtime, if only system headers come before it."""
    token = _first_token(file)
    while (directive := token.directive) and directive.header and directive not in sources.included:
        if HIP_HEADERS.get(directive.header, directive.header) == HIP_RUNTIME:
            return directive
        if directive.tokens[0].text[0] == '"':
            break
        token = _after(directive)
    return None


def include_offset(file: SourceFile, sources: Sources, users: Sequence[Token]) -> int:
    """Where to add an include that `users` need.

    In a header that plain C++ may read too, it stays under the condition that they all share.
    """
    outermost = {[None, *user.branches][-1] for user in users}
    branch = outermost.pop() if len(outermost) == 1 else None
    if branch and is_at_file_scope(branch.hash, sources) and file.suffix not in (".cu", ".hip"):
        return branch.end
    if runtime := leading_runtime(file, sources):
        return runtime.end
    return top_offset(file)


def is_at_file_scope(token: Token, sources: Sources) -> bool:
    """A macro such as `BEGIN_MY_NAMESPACE` may have opened a brace."""
    braces = {name: count for file in sources.files for name, count in _open_braces(file).items()}
    uses = (one for one in token.file.named(*braces) if not one.directive)
    depth = sum(braces[use.text] for use in uses if use.start < token.start)
    return depth <= 0 and not token.enclosing


@remembered
def _open_braces(file: SourceFile) -> dict[str, int]:
    """For each macro whose braces do not pair, how many more it opens than it closes."""
    bodies = {one.macro.text: [t.text for t in one.body] for one in file.directives if one.macro}
    counts = {name: body.count("{") - body.count("}") for name, body in bodies.items()}
    return {name: count for name, count in counts.items() if count}


def top_offset(file: SourceFile) -> int:
    """After the opening comments and the include guard, but before a comment on the first code."""
    first = _first_token(file)
    start = file.line_starts[first.line - 1]
    for comment in reversed([found for found in file.comments if found.start < first.start]):
        gap = file.text[comment.end : start]
        is_attached = not first.directive and not gap.strip() and gap.count("\n") <= 1
        if comment.end <= start and not is_attached:
            break
        line_start = file.line_starts[comment.line - 1]
        if comment.end <= start and file.text[line_start : comment.start].strip():
            break
        start = min(start, line_start)
    return start


def offset_before_code(file: SourceFile, sources: Sources) -> int:
    """After the includes that come before any code, for a line that is not an include."""
    offset, token = include_offset(file, sources, []), _first_token(file)
    while directive := token.directive:
        if directive.header and not directive.branch:
            offset = directive.end
        token = _after(directive)
    return offset


def includer_at_file_scope(file: SourceFile, sources: Sources) -> SourceFile:
    """`file`, unless it is included within braces, where no header may be added."""
    seen = {file}
    while True:
        sites = (site.hash for site, header in sources.included.items() if header is file)
        outer = next((site.file for site in sites if not is_at_file_scope(site, sources)), None)
        if not outer or outer in seen:
            return file
        seen.add(file := outer)


def _first_token(file: SourceFile) -> Token:
    """The first that is not part of an include guard or of `#pragma once`."""
    token = file.tokens[0] if file.tokens else file.end
    defines_guard = False
    while directive := token.directive:
        is_once = directive.name == "pragma" and [t.text for t in directive.tokens] == ["once"]
        if not (is_once or directive is file.guard or defines_guard):
            break
        defines_guard = directive is file.guard or (defines_guard and is_once)
        token = _after(directive)
    return token


def _after(directive: Directive) -> Token:
    file = directive.hash.file
    index = directive.span.tokens[-1].index + 1
    return file.tokens[index] if index < len(file.tokens) else file.end
