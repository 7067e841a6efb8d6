"""The toolchain's repairs for what only nvcc accepts, as results of rules."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from workbench.convert.language.results import change_or_report
from workbench.convert.rule import Change, Result, replacement, report
from workbench.convert.unit import Unit
from workbench.source.tokens import Span
from workbench.toolchain.dialect.repairs import Repair, Spot, is_mendable, repair

if TYPE_CHECKING:
    from workbench.analysis.tree import Tree


def mend(unit: Unit, *, shared: bool) -> Iterator[Result]:
    """Results for the parser's errors about `__shared__` objects, or for all the others."""
    files = {str(file.path): file for file in unit.all_files}
    done = set()
    for place, message, found in unit.memo(_repairs):
        token = place.file.token_at(place.start) or place.file.end
        if message.startswith("initialization is not") != shared or "inline assembly" in message:
            continue
        if not found:
            yield report(place, "error", f"this does not compile for any target: {message}")
            continue
        for path in dict.fromkeys(patch.path for patch in found.patches):
            patches = [p for p in found.patches if p.path == path and p not in done]
            done.update(patches)
            parts = (replacement(Span(files[path], p.start, p.end), p.text) for p in patches)
            if patches:
                change = Change(tuple(parts), found.reason)
                advice = "`workbench convert` makes this change when it is given the CUDA original."
                yield from change_or_report(unit, change, token, "error", advice)


def _repairs(unit: Unit) -> list[tuple[Span, str, Repair | None]]:
    found = []
    for tree in dict.fromkeys((unit.tree, unit.host_tree)):
        errors = [error for error in tree.unit.diagnostics if is_mendable(error.spelling)]
        for error in errors:
            for place, spot in _spots(tree, [error]):
                notes = [note for _, note in _spots(tree, error.children)]
                found.append((place, spot.message, repair(spot, notes)))
    return found


def _spots(tree: "Tree", diagnostics: Iterable[Any]) -> Iterator[tuple[Span, Spot]]:
    for diagnostic in diagnostics:
        if at := tree.place(diagnostic.location):
            yield at, Spot(str(at.file.path), at.file.text, at.start, diagnostic.spelling, {})
