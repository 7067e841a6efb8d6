import argparse
import sys
from pathlib import Path

from workbench import api
from workbench.cli import options
from workbench.cli.output import print_findings, print_json, remark
from workbench.findings import has_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the project, in HIP or in CUDA")
    add(
        "-o",
        "--output",
        default="a.out",
        metavar="OUT",
        help="a program, NAME.a, NAME.so, NAME.bc, or a folder for several programs",
    )
    add("--lto", action="store_true", help="optimise host and device code across all files")
    options.add_database_option(parser)
    options.add_source_options(parser)
    options.add_code_options(parser)
    options.add_rule_options(parser)
    options.add_json_option(parser)
    parser.epilog = "More flags for clang may follow --."


def run(arguments: argparse.Namespace) -> int:
    try:
        build = api.build(
            arguments.folder,
            arguments.output,
            lto=arguments.lto,
            database=arguments.database,
            progress=remark,
            settings=options.settings_from(arguments, arguments.folder),
            flags=arguments.rest,
        )
    except api.CompileError as error:
        if not arguments.json:
            raise
        print_json({"findings": [finding.to_json() for finding in error.findings]})
        return 1
    if arguments.json:
        print_json(build.to_json())
    else:
        print_findings(build.findings, sys.stderr)
        print(build.summary())
    return int(has_errors(build.findings))
