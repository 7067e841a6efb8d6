"""The `#include` lines that a port needs, and where they go.

nvcc reads its runtime before a file's first line, so the user's macros and headers never affect
it. The added includes go first for the same reason.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile

from workbench.convert.collect import edit_id
from workbench.convert.edits import Proposal
from workbench.convert.rule import Requirement, insert_line
from workbench.libraries.headers import HIP_HEADERS, HIP_RUNTIME
from workbench.libraries.support import FOLDER, relative_name, support_name
from workbench.source.includes import Sources
from workbench.source.memo import remembered
from workbench.source.tokens import Directive, SourceFile, Token

BEFORE_OTHER_INSERTIONS = 100


def added_includes(
    sources: Sources, used: Sequence[Proposal], requirements: Sequence[tuple[str, Requirement]]
) -> Iterator[Proposal]:
    """For the headers that each file lacks, in the order in which to include them."""
    needs = list(requirements)
    for one in used:
        user, reason = one.change.span.first, one.change.reason
        needs += ((one.rule, Requirement(user, header, reason)) for header in one.change.needs)
    host_of = cache(lambda file: includer_at_file_scope(file, sources))
    grouped: dict[tuple[SourceFile, str], list[tuple[str, Requirement]]] = defaultdict(list)
    for rule, need in sorted(needs, key=lambda pair: _order(pair[1].header)):
        grouped[host_of(need.user.file), need.header].append((rule, need))
    for (file, header), own in grouped.items():
        if not _has(file, header, sources):
            users = [need.user if need.user.file is file else file.end for _, need in own]
            ours = support_name(header) and relative_name(header, sources.output_names[file])
            text = f'#include "{ours}"' if ours else f"#include <{header}>"
            at = include_offset(file, sources, users)
            change = insert_line(file, at, text, own[0][1].reason, BEFORE_OTHER_INSERTIONS)
            yield Proposal(edit_id(file.path.name, header), own[0][0], change)


def _order(header: str) -> tuple[bool, bool, str]:
    return header != HIP_RUNTIME, header.startswith(f"{FOLDER}/"), header


def _has(file: SourceFile, header: str, sources: Sources) -> bool:
    if header == HIP_RUNTIME:
        return leading_runtime(file, sources) is not None
    names = (found.header for found in file.directives if found.header and not found.branch)
    return any((support_name(name) or name) == header for name in names)


def leading_runtime(file: SourceFile, sources: Sources) -> Directive | None:
    """The file's own include of the runtime, if only system headers come before it."""
    for one in takewhile(lambda one: one not in sources.included, _opening_directives(file)):
        if HIP_HEADERS.get(one.header or "", one.header) == HIP_RUNTIME:
            return one
        if not one.header or one.tokens[0].text[0] == '"':
            break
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
    ends = (one.end for one in _opening_directives(file) if one.header and not one.branch)
    return max(ends, default=include_offset(file, sources, []))


def includer_at_file_scope(file: SourceFile, sources: Sources) -> SourceFile:
    """`file`, unless it is included within braces, where no header may be added."""
    seen = {file}
    while True:
        sites = (site.hash for site, header in sources.included.items() if header is file)
        outer = next((site.file for site in sites if not is_at_file_scope(site, sources)), None)
        if not outer or outer in seen:
            return file
        seen.add(file := outer)


@remembered
def _first_token(file: SourceFile) -> Token:
    """The first that is not part of an include guard or of `#pragma once`."""
    pragmas = (one for one in file.directives if one.name == "pragma")
    skipped = [one for one in pragmas if [word.text for word in one.tokens] == ["once"]]
    skipped += [file.guard, next(one for one in file.directives if one.macro)] if file.guard else []
    return next((token for token in file.tokens if token.directive not in skipped), file.end)


@remembered
def _opening_directives(file: SourceFile) -> list[Directive]:
    """From that token up to the first code."""
    first, code = _first_token(file), next((t for t in file.tokens if not t.directive), file.end)
    return [one for one in file.directives if first.start <= one.hash.start < code.start]
