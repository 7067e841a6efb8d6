"""Turn the headers that changes need into `#include` lines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from workbench.convert import prologue
from workbench.convert.collect import edit_id
from workbench.convert.edits import Proposal
from workbench.convert.rule import Requirement, insert_line
from workbench.libraries.headers import HIP_RUNTIME
from workbench.libraries.support import FOLDER, relative_name, support_name
from workbench.source.includes import Sources
from workbench.source.tokens import SourceFile

BEFORE_OTHER_INSERTIONS = 100

_Need = tuple[str, Requirement]


def added_includes(
    sources: Sources, used: Sequence[Proposal], requirements: Sequence[_Need]
) -> Iterator[Proposal]:
    """For the headers that each file lacks, in the order in which to include them."""
    needs = list(requirements)
    for one in used:
        user, reason = one.change.span.first, one.change.reason
        needs += ((one.rule, Requirement(user, header, reason)) for header in one.change.needs)
    host_of = cache(lambda file: prologue.includer_at_file_scope(file, sources))
    grouped: dict[tuple[SourceFile, str], list[_Need]] = defaultdict(list)
    for rule, need in sorted(needs, key=lambda pair: _order(pair[1].header)):
        grouped[host_of(need.user.file), need.header].append((rule, need))
    for (file, header), own in grouped.items():
        if not _has(file, header, sources):
            users = [need.user if need.user.file is file else file.end for _, need in own]
            ours = support_name(header) and relative_name(header, sources.output_names[file])
            text = f'#include "{ours}"' if ours else f"#include <{header}>"
            at = prologue.include_offset(file, sources, users)
            change = insert_line(file, at, text, own[0][1].reason, BEFORE_OTHER_INSERTIONS)
            yield Proposal(edit_id(file.path.name, header), own[0][0], change)


def _order(header: str) -> tuple[bool, bool, str]:
    return header != HIP_RUNTIME, header.startswith(f"{FOLDER}/"), header


def _has(file: SourceFile, header: str, sources: Sources) -> bool:
    if header == HIP_RUNTIME:
        return prologue.leading_runtime(file, sources) is not None
    names = (found.header for found in file.directives if found.header and not found.branch)
    return any((support_name(name) or name) == header for name in names)
