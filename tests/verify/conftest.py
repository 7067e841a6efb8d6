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


@pytest.fixture
def unseen():
    return Path(__file__).parent / "unseen.cu"


@pytest.fixture
def report(unseen, tmp_path):
    """The report on one of the programs in unseen.cu."""

    def run(*args, options=None, **settings):
        chosen = Settings(**{"runner": "sim", **settings})
        return verify([unseen], chosen, args, cwd=tmp_path, **(options or {}))

    return run


@pytest.fixture
def marked(unseen):
    """The lines of unseen.cu that end with a comment."""
    lines = list(enumerate(unseen.read_text().splitlines(), 1))
    return lambda comment: [number for number, text in lines if text.endswith(f"// {comment}")]
