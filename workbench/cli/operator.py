import argparse
import sys
from pathlib import Path

from workbench import api
from workbench.cli import options
from workbench.cli.output import print_findings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="CUDA source that holds the kernel")
    add("-o", "--output", type=Path, metavar="DIR", required=True, help="the project to add it to")
    add("--kernel", metavar="NAME", help="needed if the file has several")
    add("--gradient", metavar="NAME", help="a second kernel, which computes the gradient")
    add("--name", metavar="NAME", help="the operator's name (default: the kernel's)")
    add("--force", action="store_true", help="replace outputs that were edited by hand")
    options.add_source_options(parser)


def run(arguments: argparse.Namespace) -> int:
    made = api.operator(
        arguments.file,
        arguments.output,
        kernel=arguments.kernel,
        gradient=arguments.gradient,
        name=arguments.name,
        overwrite=arguments.force,
        settings=options.settings_from(arguments, arguments.file),
    )
    print_findings(made.findings, sys.stderr)
    for schema in made.schemas:
        print(f"ascend_ops::{schema}")
    return 0
