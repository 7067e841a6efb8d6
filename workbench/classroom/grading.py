"""Grade handed-in notebooks: their answers run against the lessons' own checks."""

import csv
import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from itertools import pairwise
from pathlib import Path

from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

from workbench.classroom import lessons
from workbench.errors import WorkbenchError

_LONGEST_REMARK = 300


@dataclass(frozen=True)
class Grade:
    """One row of the CSV file."""

    learner: str
    notebook: str
    lesson: str
    exercise: str
    passed: int
    remark: str


def grade_folder(folder: Path, timeout: int, progress: Callable[[str], None]) -> list[Grade]:
    """A learner is a folder in `folder`, or a notebook that lies directly in it."""
    if not folder.is_dir():
        raise WorkbenchError(f"{folder} is not a folder")
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*.ipynb")))
    handed_in = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    if not handed_in:
        raise WorkbenchError(f"there is no notebook in {folder}")
    grades = []
    for name in handed_in:
        progress(f"grading {name}")
        learner = name.parts[0].removesuffix(".ipynb")
        try:
            notebook = lessons.read_notebook(folder / name)
            source = _source_of(notebook, name)
            grades += [
                Grade(learner, str(name), source.stem, exercise, int(passed), remark)
                for exercise, passed, remark in _grade(notebook, source, timeout)
            ]
        except WorkbenchError as error:
            grades.append(Grade(learner, str(name), "", "", 0, str(error)))
    return grades


def _source_of(notebook: NotebookNode, name: Path) -> Path:
    match notebook.get("metadata"):
        case {"workbench": {"version": version}} if version != lessons.FORMAT_VERSION:
            raise WorkbenchError(f"it is from version {version!r} of the course's format")
        case {"workbench": {"lesson": str(lesson)}}:
            pass
        case _:
            lesson = name.stem
    for source in lessons.lesson_paths():
        if source.stem == lesson:
            return source
    # It has been renamed, and an editor has dropped its metadata.
    text = "\n".join(str(cell.get("source")) for cell in notebook.get("cells", ()))
    for source in lessons.lesson_paths():
        exercises = lessons.exercises(lessons.read_notebook(source))
        if any(f'check("{exercise.name}")' in text for exercise in exercises):
            return source
    raise WorkbenchError("it is not one of the course's lessons")


def _grade(notebook: NotebookNode, source: Path, timeout: int) -> Iterator[tuple[str, bool, str]]:
    """Only the answers come from the learner, so editing a check or an output gains nothing."""
    lesson = lessons.read_notebook(source)
    setup = [cell.source for cell in lesson.cells if "setup" in lessons.tags(cell)]
    for exercise in lessons.exercises(lesson):
        answer = _answer(notebook.get("cells", ()), exercise.name)
        if answer is None:
            yield exercise.name, False, "the answer's cell is missing"
        elif answer == exercise.starter.source:
            yield exercise.name, False, "not attempted"
        else:
            yield exercise.name, *_try(setup, answer, exercise.check.source, timeout)


def _answer(cells: Sequence[NotebookNode], exercise: str) -> str | None:
    """Some editors give cells new ids, as pasting does. It is then the cell above its check."""
    named = [cell for cell in cells if cell.get("id") == exercise]
    before_check = [
        cell
        for cell, following in pairwise(cells)
        if cell.get("cell_type") == "code"
        and f'check("{exercise}")' in str(following.get("source"))
    ]
    return next((str(cell.get("source", "")) for cell in (*named, *before_check)), None)


def _try(setup: list[str], answer: str, check: str, timeout: int) -> tuple[bool, str]:
    """Each answer has a kernel and a folder of its own: one that hangs or dies spoils no other."""
    cells = [new_code_cell(code) for code in (*setup, answer, check)]
    with tempfile.TemporaryDirectory(prefix="workbench-grade-") as folder:
        lessons.install(Path(folder))
        client = NotebookClient(
            new_notebook(cells=cells),
            kernel_name="python3",
            timeout=timeout,
            allow_errors=True,
            resources={"metadata": {"path": folder}},
        )
        try:
            client.execute()
        except TimeoutError:
            return False, f"stopped after {timeout} s"
        except DeadKernelError:
            return False, "the kernel died"
    for output in cells[-1].outputs:
        if result := output.get("data", {}).get(lessons.CHECK_MIME_TYPE):
            errors = [out for out in cells[-2].outputs if out.output_type == "error"]
            cause = f"{errors[0].ename}: {errors[0].evalue}" if errors else result["advice"]
            return result["passed"], "" if result["passed"] else cause[:_LONGEST_REMARK]
    return False, "the check did not run"


def to_csv(grades: Iterable[Grade]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(field.name for field in fields(Grade))
    writer.writerows(map(_as_text, astuple(grade)) for grade in grades)
    # The mark makes spreadsheets read names as UTF-8.
    return text.getvalue().encode("utf-8-sig", "replace")


def _as_text(value: str | int) -> str | int:
    """A spreadsheet runs a field that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, int):
        return value
    value = " ".join(value.split())
    return f"'{value}" if value.startswith(("=", "+", "-", "@")) else value
