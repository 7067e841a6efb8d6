"""Every lesson runs, shows what it claims, and has checks that tell right from wrong."""

import re
from importlib.util import find_spec

import nbformat
import pytest
from nbclient import NotebookClient

from workbench.classroom import lessons

each_lesson = pytest.mark.parametrize("source", lessons.lesson_paths(), ids=lambda path: path.stem)


def text_of(cell):
    parts = (
        out.get("text") or out.get("data", {}).get("text/plain") or "\n".join(out["traceback"])
        for out in cell.outputs
    )
    return "".join(part if part.endswith("\n") else f"{part}\n" for part in parts)


def with_each_answer_checked(lesson):
    """The lesson, with its exercise's check after each of the three answers."""
    check_of = {
        answer.id: exercise.check.source
        for exercise in lessons.exercises(lesson)
        for answer in (exercise.starter, exercise.wrong, exercise.solution)
    }
    for cell in lesson.cells:
        if cell.cell_type == "code" and "check" not in lessons.tags(cell):
            yield cell
        if cell.id in check_of:
            passes = "solution" in lessons.tags(cell)
            yield nbformat.v4.new_code_cell(check_of[cell.id], metadata={"passes": passes})


def backwards(lesson):
    """The teaching cells once more, each after all that follow it have changed what they change."""
    for cell in reversed(lesson.cells):
        if cell.cell_type == "code" and lessons.tags(cell) <= {"setup", "raises-exception"}:
            yield nbformat.v4.new_code_cell(cell.source, metadata=cell.metadata | {"again": True})


def faults_in(cell):
    text = text_of(cell)
    failed = any(output.output_type == "error" for output in cell.outputs)
    if re.search(r"workbench/[\w/]+\.py:\d", text):
        yield "it shows our traceback"
    if cell.metadata.get("again"):
        yield from ["it failed the second time"] * (
            failed > ("raises-exception" in lessons.tags(cell))
        )
        return
    if failed != ("raises-exception" in lessons.tags(cell)):
        yield "it failed" if failed else "it should have failed"
    yield from (f"no {wanted!r}" for wanted in cell.metadata.get("shows", ()) if wanted not in text)
    if "passes" in cell.metadata:
        result = cell.outputs[-1].get("data", {}).get(lessons.CHECK_MIME_TYPE, {})
        if result.get("passed") != cell.metadata["passes"]:
            yield f"the check should give {cell.metadata['passes']}"
        if re.match(r"\w+Error: |name '", result.get("advice", "")):
            yield "the check gave a Python error in place of advice"


@each_lesson
def test_lesson_runs(source, tmp_path):
    lesson = lessons.read_notebook(source)
    for module in lesson.metadata.get("workbench", {}).get("needs", ()):
        if not find_spec(module):
            pytest.skip(f"{module} is not installed")
    lessons.install(tmp_path)
    lesson.cells = [*with_each_answer_checked(lesson), *backwards(lesson)]
    NotebookClient(lesson, allow_errors=True, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.write(lesson, tmp_path / "executed.ipynb")
    faults = [
        f"{cell.source[:200]}\n--- {fault}\n{text_of(cell)[-2000:]}"
        for cell in lesson.cells
        for fault in faults_in(cell)
    ]
    assert not faults, "\n=====\n".join(faults)


@each_lesson
def test_lesson_has_its_parts(source):
    lesson = lessons.read_notebook(source)
    assert "## Goals" in lesson.cells[0].source
    assert 20 <= int(re.search(r"About (\d+) minutes", lesson.cells[0].source)[1]) <= 40
    exercises = list(lessons.exercises(lesson))
    assert exercises
    assert sum(cell.source.count("<details>") for cell in lesson.cells) >= len(exercises)
    assert all(f'check("{one.name}")' in one.check.source for one in exercises)
    assert not any(cell.get("outputs") for cell in lesson.cells)
    links = re.findall(r"\]\(([\w-]+\.ipynb)\)", "".join(cell.source for cell in lesson.cells))
    assert all(source.with_name(link).exists() for link in links)


@each_lesson
def test_only_the_teachers_copy_has_solutions(source):
    learner, teacher = (lessons.copy_for(audience, source) for audience in ("learner", "teacher"))
    for copy in (learner, teacher):
        nbformat.validate(copy)
    for exercise in lessons.exercises(lessons.read_notebook(source)):
        assert exercise.solution.source not in [cell.source for cell in learner.cells]
        assert exercise.starter.source in [cell.source for cell in learner.cells]
        assert exercise.solution.source in [cell.source for cell in teacher.cells]
    assert not any("teacher" in lessons.tags(cell) for cell in learner.cells)
