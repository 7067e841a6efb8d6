"""Run a CUDA program and its port, and compare what they did."""

from workbench.verify.pipeline import save_reference, verify
from workbench.verify.report import Compared, Coverage, Difference, Report, TargetVerdict, Verdict

__all__ = [
    "Compared",
    "Coverage",
    "Difference",
    "Report",
    "TargetVerdict",
    "Verdict",
    "save_reference",
    "verify",
]
