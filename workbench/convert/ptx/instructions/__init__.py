"""What each PTX instruction means in C++. Each module adds one family to `step.HANDLERS`."""

from . import conversion, matrix, memory, selection, video, warp  # noqa: F401
