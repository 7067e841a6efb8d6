"""The checkers, which find faults while a program runs. Each has a page here, named by its id.

A page's first paragraph is its summary. The checks themselves are in the back ends.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Checker:
    """It has the public fields of a rule, and is listed, disabled and silenced like one."""

    id: str
    kind: str = "checker"

    @property
    def doc(self) -> str:
        """The manual page, in Markdown, without its title."""
        page = (_FOLDER / f"{self.id}.md").read_text(encoding="utf-8")
        return page.partition("\n\n")[2].strip()

    @property
    def summary(self) -> str:
        return self.doc.partition("\n\n")[0].replace("\n", " ")


@cache
def checker_ids() -> frozenset[str]:
    return frozenset(page.stem for page in _FOLDER.glob("*.md"))


def all_checkers() -> tuple[Checker, ...]:
    """Sorted by id."""
    return tuple(map(Checker, sorted(checker_ids())))
