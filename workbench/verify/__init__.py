"""Run a CUDA program and its port, and compare what they did."""

from workbench.verify.backend import Backend, ChooseBackend, Executable, Port, Unsupported
from workbench.verify.report import Compared, Difference, Report, TargetVerdict, Verdict

__all__ = [
    "Backend",
    "ChooseBackend",
    "Compared",
    "Difference",
    "Executable",
    "Port",
    "Report",
    "TargetVerdict",
    "Unsupported",
    "Verdict",
]
