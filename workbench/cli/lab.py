import argparse
import os
import sys
from pathlib import Path
from urllib.parse import quote

from workbench import api, classroom
from workbench.cli.output import remark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path("lessons"),
        help="where your copy of the lessons is kept (default: ./lessons)",
    )
    parser.epilog = "What follows -- goes to JupyterLab: workbench lab -- --no-browser --port=9000"


def run(arguments: argparse.Namespace) -> int:
    api.setup(progress=remark)
    walkthrough = classroom.install(arguments.folder).absolute()
    here = Path.cwd()
    root = here if walkthrough.is_relative_to(here) else walkthrough.parent
    command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={root}"]
    if os.geteuid() == 0:
        command.append("--allow-root")  # As in a container.
    address = quote(str(walkthrough.relative_to(root)))
    command += [f"--LabApp.default_url=/lab/tree/{address}", *arguments.rest]
    # Terminals and `!` cells then find the `workbench` command.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    os.execv(sys.executable, command)
