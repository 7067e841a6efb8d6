"""PyTorch's own builds run as they are. These hooks keep their lines, their errors and the time."""

import contextlib
import fcntl
import functools
import inspect
import io
import itertools
import os
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import lines, link

IDLE = "idle"
"""The time of a test counts only while its run's folder has this file."""
_CODE = (".py", ".cu", ".cuh", ".hip", ".h", ".hpp", ".cpp")
_MOST_FILES = 300


def keep_lines_through_hipify(module: Any) -> None:
    hipify = module.hipify

    @functools.wraps(hipify)
    def with_lines(*args: Any, **options: Any) -> Any:
        with contextlib.ExitStack() as stack:
            if link.run_folder():  # What only the port prints would count as a difference.
                stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
                stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
            results = hipify(*args, **options)
        for source, result in results.items():
            made = Path(result.hipified_path or source)
            if made != Path(source) and made.is_file() and Path(source).is_file():
                head, _, rest = made.read_text().partition("\n")  # It knows its files by `head`.
                made.write_text(f"{head}\n{lines.with_origin(rest, Path(source))}")
        return results

    module.hipify = with_lines


def follow_builds(module: Any) -> None:
    load_inline, run_ninja = module.load_inline, module._run_ninja_build

    @functools.wraps(load_inline)
    def with_lines(*args: Any, **options: Any) -> Any:
        call = inspect.signature(load_inline).bind(*args, **options)
        if given := call.arguments.get("cuda_sources"):
            texts = [given] if isinstance(given, str) else given
            call.arguments["cuda_sources"] = list(map(_placed, texts))
        return load_inline(*call.args, **call.kwargs)

    def noting_failure(folder: str, verbose: bool, error_prefix: str) -> None:
        run, log = link.run_folder(), link.described().get("failures")
        try:
            with _time_stopped():
                run_ninja(folder, verbose and not run, error_prefix)
        except RuntimeError as error:
            if run and log:
                with Path(log).open("a") as file:
                    file.write(f"{error}\n")
            raise

    module.logger.disabled = bool(link.run_folder())
    module.load_inline, module._run_ninja_build = with_lines, noting_failure
    module.FileBaton = _Turn


class _Turn:
    """In place of PyTorch's lock on a build, which outlives a process that is killed."""

    def __init__(self, path: str) -> None:
        self._folder = os.open(Path(path).parent, os.O_RDONLY)

    def try_acquire(self) -> bool:
        with _time_stopped():
            fcntl.flock(self._folder, fcntl.LOCK_EX)
        return True

    def release(self) -> None:
        os.close(self._folder)


@contextlib.contextmanager
def _time_stopped() -> Iterator[None]:
    if run := link.run_folder():
        (run / IDLE).unlink(missing_ok=True)
    try:
        yield
    finally:
        if run:
            (run / IDLE).touch()


def _placed(text: str) -> str:
    if lines.MARK in text:
        return text
    origin = lines.likeliest_origin(text, itertools.islice(_files_near_caller(), _MOST_FILES))
    return lines.with_origin(text, origin) if origin else text


def _files_near_caller() -> Iterator[Path]:
    foreign = link.described()["folder"], sysconfig.get_path("stdlib"), str(Path(__file__).parent)
    names = (frame.filename for frame in reversed(traceback.extract_stack()))
    caller = Path(next((name for name in names if not name.startswith(foreign)), "")).absolute()
    if caller.is_file():
        yield caller
        for top, folders, files in os.walk(caller.parent):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "build")))
            paths = (Path(top, name) for name in sorted(files) if name.endswith(_CODE))
            yield from filter(Path.is_file, paths)
