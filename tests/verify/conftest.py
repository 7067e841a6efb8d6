from pathlib import Path

import pytest

from workbench.settings import Settings
from workbench.verify import verify


@pytest.fixture
def scenarios():
    return Path(__file__).parent / "scenarios.cu"


@pytest.fixture
def verdict(scenarios, tmp_path):
    """The verdict on gfx942 for one of the programs in scenarios.cu."""

    def run(name, *, options=None, **settings):
        chosen = Settings(**{"runner": "sim", **settings})
        (target,) = verify([scenarios], chosen, [name], cwd=tmp_path, **(options or {})).targets
        return target

    return run
