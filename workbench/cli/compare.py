import argparse
from pathlib import Path

from workbench import api
from workbench.cli import options
from workbench.cli.output import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="CUDA, HIP or PTX")
    add(
        "--variant",
        action="append",
        default=[],
        metavar="KIND=VALUE",
        help="name=OLD:NEW, flag=-O1, define=N=4, enable=RULE, disable=RULE or arch=A; repeats",
    )
    add("--cutlass", metavar="KERNEL", help="rename it to cutlass_…, and to a control name")
    add(
        "--time",
        nargs="?",
        const="",
        metavar="PATTERN",
        help="time the program on a GPU; PATTERN's group is a time that it prints itself",
    )
    options.add_source_options(parser)
    options.add_code_options(parser)
    options.add_rule_options(parser)
    options.add_json_option(parser)
    parser.epilog = "With --time, the program's own arguments follow --."


def run(arguments: argparse.Namespace) -> int:
    comparison = api.compare(
        arguments.file,
        arguments.variant,
        cutlass=arguments.cutlass,
        time=arguments.time,
        args=arguments.rest,
        settings=options.settings_from(arguments, arguments.file),
    )
    if arguments.json:
        print_json(comparison.to_json())
    else:
        print(comparison)
    return 0
