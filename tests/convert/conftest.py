import pytest

from workbench.convert import convert, write_conversion
from workbench.settings import Settings
from workbench.targets import get_target
from workbench.toolchain.passes import run_pass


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


@pytest.fixture
def compile_port(tmp_path):
    """Checks that a conversion is valid HIP, and returns the compiler's warnings."""

    def compile_port(conversion, arch="gfx90a"):
        output = tmp_path / "port" / conversion.main.name
        write_conversion(conversion, output, protect=False)
        return run_pass(output, get_target(arch), "host", ["-fsyntax-only"], Settings()).warnings

    return compile_port
