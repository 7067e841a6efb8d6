import argparse
import sys
from pathlib import Path

from workbench.cli.output import print_findings, remark
from workbench.project.explain import explain_log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", nargs="?", type=Path, help="default: standard input")
    parser.epilog = "For example: make 2>&1 | workbench explain"


def run(arguments: argparse.Namespace) -> int:
    data = arguments.log.read_bytes() if arguments.log else sys.stdin.buffer.read()
    notes = list(explain_log(data.decode(errors="replace"), str(arguments.log or "<stdin>")))
    print_findings(notes)
    if not notes:
        remark("None of the known failures is in this text.")
    return 0
