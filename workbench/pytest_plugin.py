"""The `assert_port_matches` fixture. pytest loads this file wherever the workbench is installed."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import pytest


@pytest.fixture
def assert_port_matches(request: pytest.FixtureRequest) -> Callable[..., Any]:
    """`assert_port_matches("saxpy.cu", arch=["gfx942"])` fails with the report unless all match.

    It takes the arguments of `workbench.api.verify`. Paths start from the test's own folder.
    """
    from workbench import api

    def paths(names: Any) -> list[Any]:
        many = [names] if isinstance(names, str | os.PathLike) else names
        return [request.path.parent / name for name in many]

    def verify(sources: str | os.PathLike[str] | Sequence[Any], **options: Any) -> Any:
        __tracebackhide__ = True
        if options.get("port"):
            options["port"] = paths(options["port"])
        report = api.verify(paths(sources), **options)
        if not report.ok:
            pytest.fail(str(report), pytrace=False)
        return report

    return verify
