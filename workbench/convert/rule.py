"""What a rule is, and what it can yield: changes, headers to include, and findings."""

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from workbench.convert.unit import Unit as Unit
from workbench.findings import Severity
from workbench.source.tokens import Directive, SourceFile, Span, Token, Where, span
from workbench.targets import Language, Target

Kind = Literal["safe", "opt-in", "report"]
BOTH: tuple[Language, ...] = ("cuda", "hip")


class When(NamedTuple):
    """The choices under which a result counts.

    Its own rule must be on, unless `off` names it.
    """

    on: tuple[str, ...] = ()
    off: tuple[str, ...] = ()
    target: Callable[[Target], bool] | None = None
    """Must hold for at least one of the chosen AMD targets."""


ALWAYS = When()
VENDOR_MACRO = "CUDA|NVCC|NVIDIA|HIP|ROCM|AMD"
TARGET_MACRO = "(?i)^__(gfx|hip_no_image|has_builtin)"
"""A program that tests one of these knows the limits of its targets."""


class Replacement(NamedTuple):
    """`parts` take the place of `span`. A part that is a span keeps that text, with its edits."""

    span: Span
    parts: tuple[str | Span, ...]


class Change(NamedTuple):
    """Replacements in one file that are accepted or rejected together."""

    replacements: tuple[Replacement, ...]
    reason: str
    needs: tuple[str, ...] = ()
    when: When = ALWAYS
    priority: int = 0
    """Of two changes to the same or to crossing text, the higher wins. Plain renames have -1."""

    @property
    def span(self) -> Span:
        return self.replacements[0].span


class Requirement(NamedTuple):
    user: Token
    """What needs it. If that is the whole file, this is its end."""
    header: str
    reason: str


class Report(NamedTuple):
    span: Span
    severity: Severity
    message: str
    when: When = ALWAYS
    unless_edited: bool = False
    """It is dropped if some change replaces the text at the start of `span`."""
    unless_reported: tuple[Span, ...] = ()
    """It is dropped if another rule has an error on the line of one of these."""
    if_compiled: bool = False


Result = Change | Requirement | Report
Results = Iterator[Result]
Check = Callable[[Unit], Iterable[Result] | None]


def replacement(where: Where, *parts: str | Where) -> Replacement:
    kept = (span(part) if isinstance(part, Token) else part for part in parts)
    return Replacement(span(where), tuple(part for part in kept if part != ""))


def replace(
    where: Where,
    *parts: str | Where,
    reason: str,
    needs: Iterable[str] = (),
    when: When = ALWAYS,
    priority: int = 0,
) -> Change:
    """Put `parts` in the place of `where`. A "\\n" becomes the file's own line end.

    `needs` names headers to include in that file: "cuda_compat/NAME.h" or a system header.
    """
    return Change((replacement(where, *parts),), reason, tuple(needs), when, priority)


def remove(word: Token, reason: str) -> Change:
    """Take it out, with a blank that follows it."""
    end = word.end + word.file.text.startswith(" ", word.end)
    return replace(Span(word.file, word.start, end), reason=reason)


def wrap(where: Where, function: str, reason: str, *needs: str, when: When = ALWAYS) -> Change:
    """Pass the expression at `where` through a function or a cast."""
    return replace(where, f"{function}(", where, ")", reason=reason, needs=needs, when=when)


def supply(where: Where, name: str, reason: str, header: str, when: When = ALWAYS) -> Change:
    """Put `cuda_compat::name`, from a support header, in the place of `where`."""
    return replace(where, f"cuda_compat::{name}", reason=reason, needs=[header], when=when)


def before(where: Where) -> Span:
    """The empty span to replace in order to insert before `where`."""
    return Span(where.file, where.start, where.start)


def after(where: Where) -> Span:
    return Span(where.file, where.end, where.end)


def require(user: SourceFile | Token, header: str, reason: str) -> Requirement:
    """Include `header` near the top of a file, or of a token's, unless it is there already."""
    return Requirement(user if isinstance(user, Token) else user.end, header, reason)


def include_instead(directive: Directive, header: str, reason: str, when: When = ALWAYS) -> Change:
    """Make an `#include` name a support header or a system header."""
    name = f'"{header}"' if header.startswith("cuda_compat/") else f"<{header}>"
    return replace(directive.tokens[0], name, reason=reason, when=when)


def insert_line(file: SourceFile, offset: int, text: str, reason: str, priority: int = 0) -> Change:
    """`offset` is the start of a line, or the end of an unfinished last one."""
    is_unfinished = offset and file.text[offset - 1] not in "\r\n"
    line = file.newline + text if is_unfinished else text + file.newline
    return replace(Span(file, offset, offset), line, reason=reason, priority=priority)


def report(where: Where, severity: Severity, message: str, **options: Any) -> Report:
    """A finding. "{targets}" in the message becomes the chosen targets that `when` accepts."""
    return Report(span(where), severity, message, **options)


def fault(where: Where, message: str, severity: Severity = "error", **options: Any) -> Report:
    """A finding that is dropped in an inactive branch, and in a macro that nothing uses."""
    return report(where, severity, message, if_compiled=True, **options)


def mend(unit: Unit, change: Change, at: Where, advice: str, **options: Any) -> Result:
    """CUDA gets the change. Anybody's HIP gets a finding, with its reason and then `advice`."""
    return change if unit.is_cuda else fault(at, f"{change.reason} {advice}", **options)


@dataclass(frozen=True)
class Rule:
    id: str
    kind: Kind
    summary: str
    doc: str
    """The manual page, in Markdown, without its title."""
    check: Check
    reads: tuple[Language, ...]
    triggers: frozenset[str]


def rule(
    id: str, kind: Kind, *, reads: tuple[Language, ...] = (), triggers: Collection[str] = ()
) -> Callable[[Check], Rule]:
    """Makes a rule of a function. Its docstring is the manual page, the first line the summary.

    Its rows in `facts/rewrites.toml` run first; a rule that has only those needs no code.
    By default a rule that edits reads only CUDA, and one that reports reads HIP too.
    With `triggers`, it runs only on input that has one of these identifiers.
    """
    reads = reads or (BOTH if kind == "report" else ("cuda",))

    def make(check: Check) -> Rule:
        doc = inspect.cleandoc(check.__doc__ or "")
        return Rule(id, kind, doc.partition("\n")[0], doc, check, reads, frozenset(triggers))

    return make
