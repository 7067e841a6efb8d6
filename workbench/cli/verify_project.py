"""`workbench verify` on a folder."""

import argparse
from pathlib import Path

from workbench import api
from workbench.cli import options
from workbench.cli.output import print_json, showing_progress
from workbench.files import write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("for a project's folder in place of FILE").add_argument
    add("--program", action="append", metavar="'NAME ARGS'", help="run only this; repeats")
    add("--command", metavar="COMMAND", help="verify each run that this test command makes")
    add("--tests", action="store_true", help="use the project's own build, and run its own tests")
    add("--build", metavar="COMMAND", help="how to build it, if not by CMake, Make or setup.py")
    add("--junit", type=Path, metavar="FILE", help="also write the verdicts as JUnit XML")
    add("--html", type=Path, metavar="FILE", help="also write the report, with these verdicts")


def run(arguments: argparse.Namespace) -> int:
    try:
        return _verify(arguments)
    except api.WorkbenchError as error:
        if arguments.junit:
            from workbench.project.testing.junit import junit_xml_of_failure

            write_atomically(arguments.junit, junit_xml_of_failure(str(error)))
        raise


def _verify(arguments: argparse.Namespace) -> int:
    folder, *more = arguments.files
    if more or arguments.reference or arguments.save_reference:
        raise api.WorkbenchError("a folder is verified alone, with no reference")
    port, *more = arguments.port or [None]
    if more:
        raise api.WorkbenchError("a project's port is one folder; give --port once")
    settings = options.settings_from(arguments, folder)
    with showing_progress() as progress:
        report = api.verify_project(
            folder,
            arguments.rest,
            port=port,
            programs=arguments.program or (),
            command=arguments.command,
            tests=arguments.tests,
            build=arguments.build,
            progress=progress,
            settings=settings,
        )
        if arguments.html:
            from workbench.cli.report import write_page  # Other runs need no folder's converter.

            page = api.report(
                folder,
                verification=report,
                configure=arguments.build or arguments.tests,
                progress=progress,
                settings=settings,
            )
            write_page(page, arguments.html)
    if arguments.json:
        print_json(report.to_json())
    else:
        print(report)
    if arguments.junit:
        from workbench.project.testing.junit import junit_xml

        write_atomically(arguments.junit, junit_xml(report))
    return int(not report.ok)
