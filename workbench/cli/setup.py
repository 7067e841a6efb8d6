import argparse

from workbench import api
from workbench.cli.output import remark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "WORKBENCH_HOME chooses the folder (default: ~/.local/share/workbench)."


def run(arguments: argparse.Namespace) -> int:
    api.setup(progress=remark)
    remark("The toolchain is ready.")
    return 0
