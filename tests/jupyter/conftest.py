import os

import pytest

from benchmarks import _lab


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with _lab.serve(tmp_path_factory.mktemp("lab")) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    try:
        with _lab.chromium() as instance:
            yield instance
    except _lab.NoChromium as error:
        if os.environ.get("CI") == "true" or os.environ.get("WORKBENCH_REQUIRE_BROWSER"):
            pytest.fail(str(error))
        pytest.skip(str(error))
