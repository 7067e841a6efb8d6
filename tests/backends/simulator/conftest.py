from pathlib import Path

import pytest

from workbench.backends import simulator
from workbench.convert import convert, write_conversion
from workbench.settings import Settings
from workbench.targets import get_target


@pytest.fixture
def optimised_at_once(monkeypatch):
    """Short runs of a large program would never reach its vectorised code, or its proofs."""
    monkeypatch.setattr("workbench.backends.simulator.program.MOST_OPTIMISED_AT_ONCE", 1 << 30)


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Runs a CUDA file on `arch`: as it is on NVIDIA targets, and converted on AMD's."""
    ports = {}

    def port_of(source):
        if source not in ports:
            ports[source] = tmp_path_factory.mktemp("port") / f"{source.stem}.hip"
            write_conversion(convert(source, Settings()), ports[source])
        return ports[source]

    def run(
        source, arch, *args, sanitize=False, record=False, conditions=None, timeout=300, **more
    ):
        target, settings = get_target(arch), Settings(sanitize=sanitize, timeout=timeout, **more)
        source = Path(source)
        if target.language == "hip" and source.suffix == ".cu":
            source = port_of(source)
        program = simulator.build([source], target, settings, record=record)
        return simulator.run(program, args, settings, conditions=conditions)

    run.port_of = port_of
    return run
