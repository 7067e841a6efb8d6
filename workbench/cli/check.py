import argparse
import json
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
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print one JSON object")
    formats.add_argument("--sarif", action="store_true", help="print a SARIF 2.1.0 log")


def run(arguments: argparse.Namespace) -> int:
    by_path = (
        api.check(
            path, database=arguments.database, settings=options.settings_with_flags(arguments, path)
        )
        for path in arguments.paths
    )
    findings = list(dict.fromkeys(finding for found in by_path for finding in found))
    if arguments.sarif:
        from workbench.convert.sarif import to_sarif

        print(json.dumps(to_sarif(findings), indent=2))
    elif arguments.json:
        print_json({"findings": [finding.to_json() for finding in findings]})
    else:
        print_findings(findings)
    return int(has_errors(findings))
