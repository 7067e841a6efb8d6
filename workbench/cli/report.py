import argparse
from pathlib import Path

from workbench import api
from workbench.cli import options
from workbench.cli.output import print_findings, print_json, remark
from workbench.files import write_atomically
from workbench.findings import has_errors
from workbench.project.report import unified_diff
from workbench.toolchain.compile import refuse_to_overwrite


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, metavar="PATH", help="a project's folder, or one file")
    add("-o", "--html", type=Path, metavar="FILE", help="also write it as one HTML file")
    add("--diff", action="store_true", help="print every diff too")
    options.add_database_option(parser)
    options.add_source_options(parser)
    options.add_rule_options(parser)
    options.add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    settings = options.settings_with_flags(arguments, arguments.path)
    report = api.report(
        arguments.path, database=arguments.database, progress=remark, settings=settings
    )
    conversion = report.conversion
    if arguments.html:
        refuse_to_overwrite(arguments.html, [Path(file.path) for file in conversion.files])
        write_atomically(arguments.html, report.to_html().encode(errors="replace"))
    if arguments.json:
        print_json(report.to_json())
    else:
        print(report, end="\n\n")
        print_findings(conversion.findings)
        if arguments.diff:
            print("".join(map(unified_diff, conversion.files)), end="")
    return int(has_errors(conversion.findings))
