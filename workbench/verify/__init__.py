"""Run a CUDA program and its port, and compare what they did."""

from typing import TYPE_CHECKING, Any

from workbench.verify.backend import Backend, ChooseBackend, Executable, Port, Unsupported
from workbench.verify.report import Compared, Difference, Report, TargetVerdict, Verdict
from workbench.verify.runners import default_backend, exit_status, problems, run

if TYPE_CHECKING:
    from workbench.verify.pipeline import save_reference, verify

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
    "default_backend",
    "exit_status",
    "problems",
    "run",
    "save_reference",
    "verify",
]


def __getattr__(name: str) -> Any:
    """A plain run starts sooner without NumPy and the converter, which the pipeline imports."""
    if name not in ("save_reference", "verify"):
        raise AttributeError(name)
    from workbench.verify import pipeline

    return getattr(pipeline, name)
