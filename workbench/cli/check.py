import argparse
from pathlib import Path

from workbench import api
from workbench.cli import options
from workbench.cli.output import print_findings, print_json
from workbench.findings import has_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a file or a folder, CUDA or HIP"
    )
    options.add_database_option(parser)
    options.add_source_options(parser)
    options.add_rule_options(parser)
    options.add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    by_path = (
        api.check(
            path, database=arguments.database, settings=options.settings_with_flags(arguments, path)
        )
        for path in arguments.paths
    )
    findings = list(dict.fromkeys(finding for found in by_path for finding in found))
    if arguments.json:
        print_json({"findings": [finding.to_json() for finding in findings]})
    else:
        print_findings(findings)
    return int(has_errors(findings))
