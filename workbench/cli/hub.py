import argparse
from importlib.util import find_spec
from pathlib import Path

from workbench import api
from workbench.cli.output import remark
from workbench.errors import WorkbenchError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="where the class's settings, cache and work are kept")
    add("--learners", type=int, default=20, metavar="N", help="make N accounts (default: 20)")
    add("--warm", type=int, metavar="N", help="warm the cache with N lessons (default: all)")
    add(
        "--ip", default="127.0.0.1", help="serve HTTPS on this address (default: this machine only)"
    )
    add("--port", type=int, default=8000, help="default: 8000")
    parser.epilog = "What follows -- goes to JupyterHub: workbench hub class -- --base-url=/gpu/"


def run(arguments: argparse.Namespace) -> int:
    if arguments.learners < 1 or (arguments.warm or 0) < 0:
        raise WorkbenchError("--learners must be 1 or more, and --warm 0 or more")
    if not find_spec("jupyterhub"):
        raise WorkbenchError("JupyterHub is not installed; run `pip install jupyterhub psutil`")
    from workbench.classroom.hub import configuration, serving

    folder, options = arguments.folder, [f"--ip={arguments.ip}", *arguments.rest]
    serving.prepare(folder, arguments.learners, remark)
    options = configuration.safe_options(folder, options, remark)
    api.setup(progress=remark)
    serving.install(folder, arguments.warm, remark)
    serving.start(folder, arguments.ip, arguments.port, options)
