"""The course: its lessons' copies, the checks in them, and grading."""

from workbench.jupyter.course.checks import check
from workbench.jupyter.course.lessons import install

__all__ = ["check", "install"]
