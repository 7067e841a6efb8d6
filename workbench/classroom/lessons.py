"""The lessons' sources, and the copies that are made from them.

A source is a notebook whose cells may have one of these tags:

    starter   the code that a learner begins with; its cell id names the exercise
    wrong     a plausible wrong answer, which the check must refuse
    solution  the answer
    check     `with check("ID"):` and its assertions
    setup     what the checks need; grading runs no other teaching cell
    teacher   a note for the teacher

A cell's metadata may list, as `shows`, texts that its output must hold. The tests demand them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from json import JSONDecodeError
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from workbench.errors import WorkbenchError
from workbench.files import write_atomically

if TYPE_CHECKING:
    from nbformat import NotebookNode

Audience = Literal["learner", "teacher"]

CHECK_MIME_TYPE = "application/vnd.workbench.check.v1+json"
WALKTHROUGH = "01-matmul.ipynb"
FORMAT_VERSION = 1

_LEFT_OUT: dict[Audience, set[str]] = {
    "learner": {"wrong", "solution", "teacher"},
    "teacher": {"wrong", "starter"},
}


@dataclass(frozen=True)
class Exercise:
    name: str
    starter: NotebookNode
    wrong: NotebookNode
    solution: NotebookNode
    check: NotebookNode


def sources_folder() -> Path:
    """Inside the package once it is installed; `notebooks/` in a checkout."""
    packaged = Path(__file__).with_name("notebooks")
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "notebooks"


def _own_files() -> list[Path]:
    """Only those in `files.txt`: whatever else lies in the folder may be somebody's answers."""
    folder = sources_folder()
    return [folder / name for name in (folder / "files.txt").read_text().split()]


def lesson_paths() -> list[Path]:
    return [path for path in _own_files() if path.suffix == ".ipynb"]


def read_notebook(path: Path) -> NotebookNode:
    import nbformat

    try:
        notebook: NotebookNode = nbformat.reads(path.read_text("utf-8-sig"), as_version=4)
    except Exception as error:  # nbformat has no one type for what it cannot read.
        raise WorkbenchError(f"cannot read {path} as a notebook: {_reason(error)}") from None
    return notebook


def _reason(error: Exception) -> str:
    if isinstance(error, OSError):
        return str(error.strerror)
    if isinstance(cause := error.__cause__, JSONDecodeError):
        place = f"line {cause.lineno}, column {cause.colno}"
        return f"its JSON is faulty at {place}" if cause.doc.strip() else "it is empty"
    if isinstance(error, ValueError):
        return str(error).partition("\n")[0]
    return "it does not follow the format"


def tags(cell: NotebookNode) -> set[str]:
    return set(cell.get("metadata", {}).get("tags", ()))


def exercises(lesson: NotebookNode) -> Iterator[Exercise]:
    parts = ("starter", "wrong", "solution", "check")
    cells = ([cell for cell in lesson.cells if part in tags(cell)] for part in parts)
    for starter, wrong, solution, check in zip(*cells, strict=True):
        yield Exercise(starter.id, starter, wrong, solution, check)


def copy_for(audience: Audience, source: Path) -> NotebookNode:
    lesson = read_notebook(source)
    if audience == "teacher":  # Its solutions then stand where a learner's answers do.
        for exercise in exercises(lesson):
            exercise.solution.id = exercise.name
    lesson.cells = [cell for cell in lesson.cells if not tags(cell) & _LEFT_OUT[audience]]
    for cell in lesson.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
            cell.metadata.pop("shows", None)
    lesson.metadata["workbench"] = {"version": FORMAT_VERSION, "lesson": source.stem}
    return lesson


def install(folder: Path, audience: Audience = "learner") -> Path:
    """Put the lessons in `folder`, and return the first. What is there already stays as it is."""
    import nbformat

    if folder.resolve() == sources_folder().resolve():
        raise WorkbenchError(f"{folder} holds the lessons' sources; choose another folder")
    for source in _own_files():
        target = folder / source.relative_to(sources_folder())
        if target.exists() or target.is_symlink():
            continue
        if source.suffix == ".ipynb":
            write_atomically(target, f"{nbformat.writes(copy_for(audience, source))}\n".encode())
        else:
            write_atomically(target, source.read_bytes())
    return folder / WALKTHROUGH
