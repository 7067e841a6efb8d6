import argparse
from pathlib import Path

from workbench import api
from workbench.cli import options
from workbench.cli.output import print_findings, print_json, showing_progress
from workbench.files import write_atomically
from workbench.findings import has_errors
from workbench.project.listings import unified_diff
from workbench.project.report import PortReport
from workbench.toolchain.compile import refuse_to_overwrite


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, metavar="PATH", help="a project's folder, or one file")
    add("-o", "--html", type=Path, metavar="FILE", help="also write it as one HTML file")
    add("--diff", action="store_true", help="print every diff too")
    options.add_database_option(parser)
    options.add_configure_options(parser)
    options.add_source_options(parser)
    options.add_rule_options(parser)
    options.add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    settings = options.settings_with_flags(arguments, arguments.path)
    with showing_progress() as progress:
        report = api.report(
            arguments.path,
            database=arguments.database,
            configure=arguments.configure,
            progress=progress,
            settings=settings,
        )
    conversion = report.conversion
    if arguments.html:
        write_page(report, arguments.html)
    if arguments.json:
        print_json(report.to_json())
    else:
        print(report, end="\n\n")
        print_findings(conversion.findings)
        if arguments.diff:
            print("".join(map(unified_diff, conversion.files)), end="")
    return int(has_errors(conversion.findings))


def write_page(report: PortReport, path: Path) -> None:
    refuse_to_overwrite(path, [Path(file.path) for file in report.conversion.files])
    write_atomically(path, report.to_html().encode(errors="replace"))
