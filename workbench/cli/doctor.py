import argparse
from dataclasses import asdict

from workbench.api.doctor import examine
from workbench.cli import options
from workbench.cli.output import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    checks = []
    for check in examine():
        checks.append(check)
        if not arguments.json:
            print(f"{check.state:<8}{check.name}: {check.detail}", flush=True)
    if arguments.json:
        print_json({"checks": [asdict(check) for check in checks]})
    return 2 if any(check.state == "FAILED" for check in checks) else 0
