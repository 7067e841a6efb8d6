"""The tables are written with patterns, in which a slip would silently name nothing."""

import pytest

from workbench.convert import all_rules, facts
from workbench.convert.names import is_known
from workbench.convert.rewrites import rows_of


def test_braces_expand_as_in_a_shell():
    assert set(facts.expand("a{,b{1,2}}c d")) == {"ac", "ab1c", "ab2c", "d"}


@pytest.mark.parametrize("table", ["casts", "symbols", "forms", "numberings", "version_calls"])
def test_the_rows_name_what_cuda_has(table):
    assert [key for key in facts.table(table) if not is_known(key.partition("/")[0])] == []


def test_the_rewrites_name_what_cuda_has():
    names = {name for rule in all_rules() for _, names in rows_of(rule.id) for name in names}
    of_the_api = {name for name in names if name.lower().startswith("cu")}
    assert len(of_the_api) > 50
    assert sorted(name for name in of_the_api if not is_known(name)) == []
