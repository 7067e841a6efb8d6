"""The GPUs that the vendors' tools or the driver report, here or behind the launcher."""

import csv
import os
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.settings import Settings
from workbench.targets import Vendor
from workbench.toolchain.launcher import launch
from workbench.wording import listed

DRIVER_NODES = Path("/sys/class/kfd/kfd/topology/nodes")

_QUERY_SECONDS = 30
_NOT_FOUND = 127
_AMD_VENDOR_ID = "4098"


class NoDevice(WorkbenchError):
    """No GPU can be used. The message says why."""


@dataclass(frozen=True)
class Device:
    vendor: Vendor
    arch: str
    name: str
    selector: str
    """What names the device in `CUDA_VISIBLE_DEVICES` or `HIP_VISIBLE_DEVICES`."""

    def __str__(self) -> str:
        return f"{self.name} ({self.arch})"


@dataclass(frozen=True)
class _Query:
    name: str
    command: tuple[str, ...]
    read: Callable[[str], Iterator[Device]]
    is_here: bool


def find_devices(vendor: Vendor, settings: Settings) -> tuple[Device, ...]:
    """Raises `NoDevice`, with the reason, if there is none."""
    found = _ask(vendor, settings.launcher, os.environ.get("PATH", ""))
    if isinstance(found, str):
        raise NoDevice(found)
    return found


def native_targets(vendors: tuple[Vendor, ...], settings: Settings) -> list[str]:
    """The architectures of the GPUs of the first of `vendors` that has any."""
    reasons = []
    for vendor in vendors:
        try:
            return list(dict.fromkeys(device.arch for device in find_devices(vendor, settings)))
        except NoDevice as error:
            reasons.append(str(error))
    raise NoDevice(f"the target 'native' needs a GPU, but {'; '.join(reasons)}. Name a target")


@lru_cache
def _ask(vendor: Vendor, launcher: str, path: str) -> tuple[Device, ...] | str:
    """The devices, or why there are none."""
    queries, complaints = _queries(vendor, path), []
    for query in (query for query in queries if launcher or query.is_here):
        result = launch(query.command, Settings(launcher=launcher, timeout=_QUERY_SECONDS))
        if devices := tuple(query.read(result.stdout)):
            return devices
        if result.status != _NOT_FOUND:
            said = " ".join((result.stdout + result.stderr).split())[:300] or "nothing"
            complaints.append(f"{query.name} lists no GPU, so check the driver; it says: {said}")
    names = [query.name for query in queries]
    absent = f"{listed(names)} {'are' if len(names) > 1 else 'is'} not installed"
    return complaints[0] if complaints else absent + (launcher and f" where '{launcher}' runs")


def _queries(vendor: Vendor, path: str) -> list[_Query]:
    def tool(line: str, read: Callable[[str], Iterator[Device]]) -> _Query:
        command = tuple(line.split())
        return _Query(command[0], command, read, bool(shutil.which(command[0], path=path)))

    if vendor == "nvidia":
        fields = "index,name,compute_cap,uuid"
        return [tool(f"nvidia-smi --query-gpu={fields} --format=csv,noheader", _from_nvidia_smi)]
    script = f'cd "$0" || exit {_NOT_FOUND}; for n in $(ls -v); do echo node; cat $n/prop*; done'
    driver = ("sh", "-c", script, str(DRIVER_NODES))
    # Each release of ROCm has some of these tools. The first numbers GPUs as the runtime does.
    return [
        tool("rocminfo", _from_rocminfo),
        tool("amd-smi static --asic --json", _from_smi),
        tool("rocm-smi --showproductname --json", _from_smi),
        _Query("AMD's driver", driver, _from_driver, DRIVER_NODES.is_dir()),
    ]


def _from_nvidia_smi(output: str) -> Iterator[Device]:
    for row in csv.reader(output.splitlines(), skipinitialspace=True):
        if len(row) == 4 and re.fullmatch(r"\d+\.\d", row[2]):
            yield Device("nvidia", f"sm_{row[2].replace('.', '')}", row[1], row[3])


def _from_rocminfo(output: str) -> Iterator[Device]:
    agents = re.findall(r"^ *Name: +(gfx\w+)\s.*?^ *Marketing Name: *([^\n]*)", output, re.M | re.S)
    for index, (arch, name) in enumerate(agents):
        yield Device("amd", arch, name.strip() or "an AMD GPU", str(index))


def _from_smi(output: str) -> Iterator[Device]:
    """Both tools give each GPU one innermost JSON object, among warnings and varying wrappers."""
    cards = (
        {key.lower(): value for key, value in re.findall(r'"([^"]+)":\s*"([^"]*)"', card)}
        for card in re.findall(r"\{[^{}]*\"gfx\w+\"[^{}]*\}", output)
    )
    for index, card in enumerate(cards):
        arch = card.get("target_graphics_version") or card.get("gfx version", "")
        # Some versions print the last digit in decimal: gfx9010 for gfx90a.
        if decimal := re.fullmatch(r"gfx(9\d)(1[0-5])", arch):
            arch = f"gfx{decimal[1]}{int(decimal[2]):x}"
        name = card.get("market_name") or card.get("card series", "an AMD GPU")
        yield Device("amd", arch, name, str(index))


def _from_driver(output: str) -> Iterator[Device]:
    nodes = (dict(re.findall(r"(?m)^(\w+) (\d+)$", node)) for node in output.split("node\n"))
    versions = (
        int(node.get("gfx_target_version", 0))
        for node in nodes
        if node.get("vendor_id") == _AMD_VENDOR_ID
    )
    for index, version in enumerate(filter(None, versions)):
        arch = f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}"
        yield Device("amd", arch, "an AMD GPU", str(index))
