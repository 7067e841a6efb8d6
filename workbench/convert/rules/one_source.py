import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from workbench.convert import edits, prologue
from workbench.convert.collect import edit_id
from workbench.convert.edits import Applied, Proposal, as_patch
from workbench.convert.model import Edit
from workbench.convert.rule import BOTH, Results, Unit, insert_line, replace, report, rule
from workbench.convert.unit import ONE_SOURCE_MARK, is_one_source
from workbench.libraries.headers import HIP_RUNTIME
from workbench.source.includes import Sources
from workbench.source.tokens import Directive, SourceFile, Span, Token

RULE = "one-source"

_IS_HIP = "__HIP_PLATFORM_AMD__"
_RENAMING_RULES = ("api-names", "rocblas")
_FOR_BOTH = ("local-headers",)
_REASON = "nvcc still reads the original."
_CONDITION = re.compile(r"#\s*(?:el)?if(n?def)?\b(.*)", re.DOTALL)


@rule(RULE, "opt-in", reads=BOTH)
def one_source(unit: Unit) -> Results:
    """Writes one source for both vendors, which nvcc reads exactly as it read the original.

    ## Why
    A project that supports both vendors wants one copy of its code. With this rule the file keeps
    CUDA's names, and a block at its top defines them as ROCm's when it is built as HIP. Lines that
    need more than a rename are kept in both forms, under `#ifdef __HIP_PLATFORM_AMD__`. So nvcc
    sees the same tokens as before, apart from `__LINE__`, and needs no support header.

    Converting the result again changes nothing. To use more of CUDA in it later, add the names to
    the block, or convert the original again.

    ## Example
    ```diff
    +// This file builds both as CUDA and as HIP.
    +#if defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)
    +#include <hip/hip_runtime.h>
    +#define cudaDeviceSynchronize hipDeviceSynchronize
    +#define cudaError_t hipError_t
    +#endif
     cudaError_t finish() { return cudaDeviceSynchronize(); }
    ```
    """
    if not unit.is_cuda and not is_one_source(unit.main):
        message = "this file is HIP already, so nvcc cannot build it; convert the CUDA original"
        yield report(unit.start, "warning", message)


class _Hunk(NamedTuple):
    """Whole lines, or the place between two."""

    start: int
    end: int
    edits: list[Edit]


def keep_cuda(applied: dict[SourceFile, Applied], sources: Sources) -> dict[SourceFile, Applied]:
    """The work of this rule, which is done on the changes of all the others."""
    macros = _macros(applied)
    made = {file: _proposals(file, result, macros, sources) for file, result in applied.items()}
    return {file: edits.apply_changes(file, list(own)) for file, own in made.items()}


def _macros(applied: dict[SourceFile, Applied]) -> dict[str, str]:
    """The renames that a macro can make: of names that no converted file keeps anywhere."""
    macros = {}
    for file, result in applied.items():
        for edit in result.edits:
            old, new = as_patch(edit, file, result.text)
            if edit.rule in _RENAMING_RULES and old.text.isidentifier() and new.isidentifier():
                macros[old.text] = new
    for file, result in applied.items():
        for token in set(file.named(*macros)) - result.replaced_tokens:
            macros.pop(token.text, None)
    return macros


def _proposals(
    file: SourceFile, applied: Applied, macros: dict[str, str], sources: Sources
) -> Iterator[Proposal]:
    def is_macro(edit: Edit) -> bool:
        old, new = as_patch(edit, file, applied.text)
        return macros.get(old.text) == new and not _condition_of(old.first)

    as_it_is = partial(Proposal.again, file=file, text=applied.text)
    changes = [edit for edit in applied.edits if edit.rule not in _FOR_BOTH]
    if changes:
        names = {file.text[e.source_start : e.source_end] for e in changes if is_macro(e)}
        yield _preamble(file, {name: macros[name] for name in sorted(names)}, sources)
    runtime = edit_id(file.path.name, HIP_RUNTIME)
    others = [edit for edit in changes if not is_macro(edit) and edit.id != runtime]
    for hunk in _hunks(file, applied, others):
        cause = hunk.edits[0]
        directive = _condition_of(file.token_at(cause.source_start))
        if directive and hunk.start <= directive.hash.start and directive.end == hunk.end:
            yield _either_condition(directive, applied, cause)
            continue
        yield Proposal(cause.id, RULE, insert_line(file, hunk.start, f"#ifdef {_IS_HIP}", _REASON))
        yield from map(as_it_is, hunk.edits)
        original = file.text[hunk.start : hunk.end].rstrip("\r\n")
        closing = f"#else{file.newline}{original}{file.newline}#endif" if original else "#endif"
        yield Proposal(cause.id, RULE, insert_line(file, hunk.end, closing, _REASON))
    yield from (as_it_is(edit) for edit in applied.edits if edit.rule in _FOR_BOTH)


def _preamble(file: SourceFile, macros: dict[str, str], sources: Sources) -> Proposal:
    lines = [ONE_SOURCE_MARK, f"#if defined(__HIP__) || defined({_IS_HIP})"]
    if prologue.includer_at_file_scope(file, sources) is file:
        lines.append(f"#include <{HIP_RUNTIME}>")
    lines += (f"#define {name} {hip}" for name, hip in macros.items())
    text = file.newline.join([*lines, "#endif"])
    change = insert_line(file, prologue.top_offset(file), text, _REASON, priority=1)
    return Proposal(edit_id(file.path.name, RULE), RULE, change)


def _condition_of(token: Token | None) -> Directive | None:
    own = token.directive if token else None
    return own if own and own.chain and own.tokens and own.name not in ("else", "endif") else None


def _either_condition(directive: Directive, applied: Applied, cause: Edit) -> Proposal:
    """A conditional cannot lie half inside another, so it takes both tests."""
    where = directive.span
    start, end = edits.output_range(applied.edits, where.start, where.end)
    keyword = "#elif" if directive.name.startswith("el") else "#if"
    tests = _as_expression(applied.text[start:end]), _as_expression(where.text)
    text = f"{keyword} defined({_IS_HIP}) ? ({tests[0]}) : ({tests[1]})"
    return Proposal(cause.id, cause.rule, replace(where, text, reason=cause.reason))


def _as_expression(directive: str) -> str:
    found = _CONDITION.match(directive)
    kind, test = (found[1], found[2].strip()) if found else (None, directive)
    return {"def": f"defined({test})", "ndef": f"!defined({test})", None: test}[kind]


def _hunks(file: SourceFile, applied: Applied, changes: list[Edit]) -> list[_Hunk]:
    hunks: list[_Hunk] = []
    for edit in changes:
        hunk = _Hunk(*_whole_lines(*as_patch(edit, file, applied.text)), [edit])
        while hunks and _belong_together(file, hunks[-1], hunk):
            last = hunks.pop()
            start, end = min(last.start, hunk.start), max(last.end, hunk.end)
            hunk = _Hunk(start, end, last.edits + hunk.edits)
        hunks.append(hunk)
    return hunks


def _belong_together(file: SourceFile, first: _Hunk, second: _Hunk) -> bool:
    if first.end != second.start:
        return first.end > second.start
    return not any(map(_condition_of, Span(file, first.start, second.end).tokens))


def _whole_lines(where: Span, text: str) -> tuple[int, int]:
    """The lines around an edit that a conditional can enclose."""
    (file, start, end), is_in_macro = where, where.first.in_macro_body
    if start == end and file.position(start)[1] == 1 and text.endswith("\n") and not is_in_macro:
        return start, end
    end = max(end, min(start + 1, len(file.text)))
    while (wider := _widened(file, start, end)) != (start, end):
        start, end = wider
    return start, end


def _widened(file: SourceFile, start: int, end: int) -> tuple[int, int]:
    lines = file.line_starts
    start = lines[bisect_right(lines, start) - 1]
    end = lines[index] if (index := bisect_left(lines, end)) < len(lines) else len(file.text)
    tokens = Span(file, start, end).tokens
    parts: list[Span | Token] = [*tokens[-1:], *filter(None, [file.token_at(start)])]
    for offset in (start, end):
        index = bisect_left(file.comments, offset, key=lambda comment: comment.start) - 1
        parts += (one for one in file.comments[max(index, 0) : index + 1] if offset < one.end)
    for token in tokens:
        own, bracket = token.directive, token.enclosing
        if own:
            is_alone = _condition_of(token) and tokens[0].directive is tokens[-1].directive
            chain = own.chain if own.chain and not is_alone else [own]
            parts.append(Span(file, chain[0].hash.start, chain[-1].end))
        elif bracket and bracket.text == "(" and bracket.partner:  # It may be a macro's.
            parts += bracket.previous, bracket.partner
    return min([start, *(part.start for part in parts)]), max([end, *(part.end for part in parts)])
