import argparse
from pathlib import Path

from workbench.cli import options
from workbench.project.shell import shell_script


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_arch_option(parser, "the targets of builds that name none (default: gfx942)")
    parser.epilog = 'Use it as: eval "$(workbench env)"'


def run(arguments: argparse.Namespace) -> int:
    print(shell_script(options.settings_from(arguments, Path.cwd())), end="")
    return 0
