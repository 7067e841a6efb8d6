"""`workbench verify` on a folder."""

import argparse

from workbench import api
from workbench.cli import options
from workbench.cli.output import print_json, remark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("for a project's folder in place of FILE").add_argument
    add("--program", action="append", metavar="'NAME ARGS'", help="run only this; repeats")
    add("--command", metavar="COMMAND", help="verify each run that this test command makes")


def run(arguments: argparse.Namespace) -> int:
    folder, *more = arguments.files
    if more or arguments.port or arguments.reference or arguments.save_reference:
        raise api.WorkbenchError("a folder is verified alone, with no --port and no reference")
    report = api.verify_project(
        folder,
        arguments.rest,
        programs=arguments.program or (),
        command=arguments.command,
        progress=remark,
        settings=options.settings_from(arguments, folder),
    )
    if arguments.json:
        print_json(report.to_json())
    else:
        print(report)
    return int(not report.ok)
