import pytest

from workbench.convert import convert
from workbench.settings import Settings


@pytest.fixture
def port(tmp_path):
    """Converts `text`, saved as `name` beside `files`. Other keywords are settings."""

    def port(text, name="a.cu", files=None, **settings):
        for relative, content in {**(files or {}), name: text}.items():
            path = tmp_path / relative
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        conversion = convert(tmp_path / name, Settings(**settings))
        assert not [found for found in conversion.findings if "internal error" in found.message]
        return conversion

    return port
