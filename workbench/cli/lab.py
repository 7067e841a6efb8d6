import argparse
import os
import sys
from pathlib import Path
from urllib.parse import quote

from workbench import api, classroom
from workbench.cli.output import remark

_SWITCHES = ("--no-browser", "--allow-root", "--debug")
_OPTIONS = (
    "--port",
    "--port-retries",
    "--ip",
    "--browser",
    "--certfile",
    "--keyfile",
    "--config",
    "--log-level",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path("lessons"),
        help="where your copy of the lessons is kept (default: ./lessons)",
    )
    jupyter = parser.add_argument_group("as for JupyterLab")
    for flag in _SWITCHES:
        jupyter.add_argument(flag, dest="jupyter", action="append_const", const=flag)
    for flag in _OPTIONS:
        value = flag.rpartition("-")[2].upper()
        jupyter.add_argument(
            flag, dest="jupyter", action="append", metavar=value, type=f"{flag}={{}}".format
        )
    parser.epilog = (
        "Any other option of JupyterLab follows --: workbench lab -- --ServerApp.base_url=/gpu/"
    )


def run(arguments: argparse.Namespace) -> int:
    api.setup(progress=remark)
    walkthrough = classroom.install(arguments.folder).absolute()
    here = Path.cwd()
    root = here if walkthrough.is_relative_to(here) else walkthrough.parent
    command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={root}"]
    if os.geteuid() == 0:
        command.append("--allow-root")  # As in a container.
    address = quote(str(walkthrough.relative_to(root)))
    command += [
        f"--LabApp.default_url=/lab/tree/{address}",
        *(arguments.jupyter or ()),
        *arguments.rest,
    ]
    # Terminals and `!` cells then find the `workbench` command.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    os.execv(sys.executable, command)
