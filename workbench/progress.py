"""How a long call tells what it is doing."""

from collections.abc import Callable

Progress = Callable[[str], None]


class Step(str):
    """A line of progress that also knows how far the work is, for those who draw a bar."""

    done: int
    total: int
    subject: str

    def __new__(cls, done: int, total: int, subject: str) -> "Step":
        step = super().__new__(cls, f"[{done}/{total}] {subject}")
        step.done, step.total, step.subject = done, total, subject
        return step
