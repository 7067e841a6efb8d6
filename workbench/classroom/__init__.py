"""The course and the hub: the lessons' copies, grading, and serving a class."""

from workbench.classroom.lessons import install

__all__ = ["install"]
