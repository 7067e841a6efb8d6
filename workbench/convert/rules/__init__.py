"""The rules, one to a file. They are found automatically; files that start with `_` are not."""

import importlib
import pkgutil
from functools import cache

from workbench.checkers import checker_ids
from workbench.convert.rule import Rule
from workbench.errors import unknown_name
from workbench.settings import Settings


@cache
def all_rules() -> tuple[Rule, ...]:
    """Sorted by id."""
    names = (found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != "_")
    modules = (importlib.import_module(f"{__name__}.{name}") for name in names)
    values = (value for module in modules for value in vars(module).values())
    rules = {value.id: value for value in values if isinstance(value, Rule)}
    return tuple(rules[id] for id in sorted(rules))


def get_rule(id: str) -> Rule:
    for rule in all_rules():
        if rule.id == id:
            return rule
    raise unknown_name("rule", id, [*(rule.id for rule in all_rules()), *sorted(checker_ids())])


def enabled_rules(settings: Settings) -> frozenset[str]:
    """The ids of the rules that are on. Disabling wins over enabling."""
    default = {rule.id for rule in all_rules() if rule.kind != "opt-in"}
    enabled, disabled = (
        {get_rule(id).id for id in ids if id not in checker_ids()}
        for ids in (settings.enable, settings.disable)
    )
    return frozenset((default | enabled) - disabled)
