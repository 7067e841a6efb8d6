"""Turn the headers that changes need into `#include` lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from workbench.convert import prologue
from workbench.convert.collect import edit_id
from workbench.convert.edits import Proposal
from workbench.convert.rule import Change, Requirement, replacement
from workbench.libraries.headers import HIP_RUNTIME
from workbench.libraries.support import FOLDER, relative_name, support_name
from workbench.source.includes import Sources
from workbench.source.tokens import SourceFile, Span, Token

_BEFORE_OTHER_INSERTIONS = 100


@dataclass(frozen=True)
class _Need:
    file: SourceFile
    header: str
    rule: str
    reason: str
    user: Token | None = None


def added_includes(
    sources: Sources, used: Sequence[Proposal], requirements: Sequence[tuple[str, Requirement]]
) -> dict[SourceFile, dict[str, Proposal]]:
    """For each file, the headers that it lacks, in the order in which to include them."""
    host_of = cache(lambda file: prologue.includer_at_file_scope(file, sources))
    grouped: dict[tuple[SourceFile, str], list[_Need]] = {}
    for need in sorted(_needs(used, requirements), key=_order):
        host = host_of(need.file)
        entry = need if host is need.file else replace(need, file=host, user=None)
        grouped.setdefault((host, need.header), []).append(entry)
    includes: dict[SourceFile, dict[str, Proposal]] = {}
    for (file, header), needs in grouped.items():
        if not _has(file, header, sources):
            includes.setdefault(file, {})[header] = _include(needs, sources)
    return includes


def _needs(
    used: Sequence[Proposal], requirements: Sequence[tuple[str, Requirement]]
) -> Iterator[_Need]:
    for rule, found in requirements:
        yield _Need(found.file, found.header, rule, found.reason, found.user)
    for proposal in used:
        change, where = proposal.change, proposal.change.replacements[0].span
        for header in change.needs:
            user = where.file.token_at(where.start)
            yield _Need(where.file, header, proposal.rule, change.reason, user)


def _order(need: _Need) -> tuple[bool, bool, str]:
    return need.header != HIP_RUNTIME, need.header.startswith(f"{FOLDER}/"), need.header


def _has(file: SourceFile, header: str, sources: Sources) -> bool:
    if header == HIP_RUNTIME:
        return prologue.leading_runtime(file, sources) is not None
    names = (found.header for found in file.directives if found.header and not found.branch)
    return any((support_name(name) or name) == header for name in names)


def _include(needs: list[_Need], sources: Sources) -> Proposal:
    file, header = needs[0].file, needs[0].header
    offset = prologue.include_offset(file, sources, [need.user for need in needs])
    name = f"<{header}>"
    if header.startswith(f"{FOLDER}/"):
        name = f'"{relative_name(header, sources.output_names[file])}"'
    line = replacement(
        Span(file, offset, offset), prologue.as_line(file, offset, f"#include {name}")
    )
    change = Change((line,), needs[0].reason, priority=_BEFORE_OTHER_INSERTIONS)
    return Proposal(edit_id(file.path.name, header), needs[0].rule, change)
