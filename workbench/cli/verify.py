import argparse
import os
import subprocess
import sys
from pathlib import Path

from workbench import api
from workbench.cli import options, verify_project
from workbench.cli.output import print_json, remark
from workbench.cli.run import standard_input
from workbench.verify import save_reference


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="the CUDA program's sources")
    add("--port", action="append", type=Path, metavar="PATH", help="a saved port; files repeat")
    add("--reference-arch", metavar="sm_NN", help="the original's target (default: sm_80)")
    add("--rtol", type=float, help="relative tolerance for floating point (default: 1e-4)")
    add("--atol", type=float, help="absolute tolerance for floating point (default: 1e-5)")
    saved = parser.add_mutually_exclusive_group().add_argument
    saved("--save-reference", type=Path, metavar="FILE", help="only run the original, and save it")
    saved("--reference", type=Path, metavar="FILE", help="compare with this saved run")
    options.add_source_options(parser)
    options.add_code_options(parser)
    options.add_rule_options(parser)
    options.add_run_options(parser)
    options.add_json_option(parser)
    verify_project.add_arguments(parser)
    parser.epilog = "The program's own arguments follow --. Your files stay as they are."


def run(arguments: argparse.Namespace) -> int:
    files, args = arguments.files, arguments.rest
    if files[0].is_dir():
        return verify_project.run(arguments)
    for name in ("program", "command", "tests", "build", "junit", "html"):
        if getattr(arguments, name):
            raise api.WorkbenchError(
                f"--{name} is for a project's folder, and {files[0]} is not one"
            )
    settings = options.settings_from(arguments, files[0])
    # Nobody sees the programs' prompts, so they must not wait for a keyboard.
    stdin = subprocess.DEVNULL if os.isatty(0) else standard_input()
    if path := arguments.save_reference:
        if arguments.port or arguments.json:
            raise api.WorkbenchError("--save-reference gives no verdict; drop --port and --json")
        remark(save_reference(files, settings, args, path, stdin=stdin))
        return 0
    report = api.verify(
        files,
        args,
        port=arguments.port,
        reference=arguments.reference,
        stdin=stdin,
        progress=remark if sys.stderr.isatty() else lambda _: None,
        settings=settings,
    )
    if arguments.json:
        print_json(report.to_json())
    else:
        print(report)
    return int(not report.ok)
