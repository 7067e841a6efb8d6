import argparse
from pathlib import Path

from workbench import api
from workbench.cli import options
from workbench.cli.output import print_json
from workbench.findings import has_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("binary", type=Path, help="an object, archive, library, program, code object or cubin")
    options.add_arch_option(parser, "a target that it must have; repeats")
    add("--block-size", type=int, default=256, metavar="N", help="for occupancy (default: 256)")
    add("--assembly", action="store_true", help="print the instructions, by source line")
    add("--kernel", default="", metavar="NAME", help="with --assembly, only these kernels")
    options.add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    found = api.inspect(
        arguments.binary, arch=arguments.arch or (), block_size=arguments.block_size
    )
    assembly = found.assembly(arguments.kernel) if arguments.assembly else None
    if arguments.json:
        print_json(found.to_json() | ({"assembly": assembly} if assembly else {}))
    else:
        print(f"{found}\n\n{assembly}" if assembly else found)
    return int(has_errors(found.findings))
