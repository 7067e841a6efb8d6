import argparse

from workbench import api
from workbench.cli import options
from workbench.cli.output import print_json
from workbench.errors import unknown_name
from workbench.table import text_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", help="print this rule's or checker's manual page")
    options.add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    rules = [rule for rule in api.rules() if arguments.rule in (None, rule.id)]
    if not rules:
        raise unknown_name("rule", arguments.rule, (rule.id for rule in api.rules()))
    if arguments.json:
        fields = ("id", "kind", "summary", "doc")
        print_json({"rules": [{name: getattr(rule, name) for name in fields} for rule in rules]})
    elif arguments.rule:
        print(f"# {rules[0].id} ({rules[0].kind})\n\n{rules[0].doc}")
    else:
        rows = ([rule.id, rule.kind, rule.summary] for rule in rules)
        print(text_table(["rule", "kind", "what it does"], rows))
    return 0
