import argparse
import sys
from pathlib import Path

from workbench import api
from workbench.cli import options
from workbench.cli.output import print_findings, print_json, remark
from workbench.findings import has_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="sources, objects and libraries")
    add("-o", "--output", type=Path, metavar="OUT", help="default: a.out, or NAME.o with -c")
    add("-c", dest="object_only", action="store_true", help="make an object file; do not link")
    options.add_source_options(parser)
    options.add_code_options(parser)
    options.add_rule_options(parser)
    options.add_json_option(parser)
    parser.epilog = "CUDA for an AMD target is converted first. More flags for clang may follow --."


def run(arguments: argparse.Namespace) -> int:
    first = arguments.files[0]
    output = arguments.output or Path(f"{first.stem}.o" if arguments.object_only else "a.out")
    try:
        findings = api.compile(
            arguments.files,
            output,
            object_only=arguments.object_only,
            progress=remark,
            settings=options.settings_from(arguments, first),
            flags=arguments.rest,
        )
    except api.CompileError as error:
        findings = error.findings
    if arguments.json:
        print_json({"findings": [finding.to_json() for finding in findings]})
    else:
        print_findings(findings, sys.stderr)
    return int(has_errors(findings))
