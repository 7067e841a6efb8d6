"""Stands in for one of a project's programs while a test command runs: `launcher PLAN ARGS...`."""

import contextlib
import os
import pickle
import shlex
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from workbench.backends.protocol import Port
from workbench.backends.registry import choose_backend, exit_status, problems, run
from workbench.errors import WorkbenchError
from workbench.progress import Progress
from workbench.project.verifying.programs import Program
from workbench.project.verifying.report import Run
from workbench.source.hip_switches import switched_off
from workbench.targets import Target
from workbench.toolchain.patience import long_runs_shown_by
from workbench.toolchain.process import Stream
from workbench.verify import verify

_SECONDS_BETWEEN_NEWS = 0.5


def launch(
    program: Program, target: Target, reports: Path | None, news: Path, args: list[str]
) -> int:
    """With `reports`, run the original, after leaving the verdicts on this run in that folder."""
    line = shlex.join([program.names[0], *args])
    with tempfile.TemporaryFile() as stdin, contextlib.ExitStack() as stack:
        shutil.copyfileobj(sys.stdin.buffer, stdin)
        stdin.seek(0)
        say = stack.enter_context(telling(news, line))
        if reports:
            report = verify(
                program.files,
                program.settings,
                args,
                port=program.port,
                stdin=stdin.fileno(),
                on_progress=say,
            )
            record = pickle.dumps(Run(line, report))
            (reports / f"{time.time_ns()}-{os.getpid()}.run").write_bytes(record)
            port = Port(program.files, switched_off(program.settings))
        elif program.port:
            port = program.port.on(target)
        else:
            port = choose_backend(target, program.settings).port(program.files, program.settings)
        outcome = run(
            port.sources, target, port.settings, args, stdin=stdin.fileno(), on_output=_pass_on
        )
    for problem in problems(outcome):
        print(problem, file=sys.stderr)
    return exit_status(outcome, program.settings)


@contextlib.contextmanager
def telling(news: Path, line: str) -> Iterator[Progress]:
    """Keeps `news` changing, also while the program compiles or waits in a cluster's queue."""
    start, said, done = time.monotonic(), ["starting"], threading.Event()

    def tell() -> None:
        while True:
            news.write_bytes(os.fsencode(f"{line} ({time.monotonic() - start:.1f} s): {said[-1]}"))
            if done.wait(_SECONDS_BETWEEN_NEWS):
                return

    threading.Thread(target=tell, daemon=True).start()
    try:
        with long_runs_shown_by(said.append):
            yield said.append
    finally:
        done.set()


def _pass_on(stream: Stream, text: str) -> None:
    buffer = getattr(sys, stream).buffer
    buffer.write(text.encode(errors="surrogateescape"))
    buffer.flush()


if __name__ == "__main__":
    own_program, own_target, folder, file = pickle.loads(Path(sys.argv[1]).read_bytes())
    try:
        sys.exit(launch(own_program, own_target, folder, file, sys.argv[2:]))
    except WorkbenchError as error:
        sys.exit(str(error))
