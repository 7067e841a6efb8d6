"""The GPUs that `nvidia-smi` and `rocm-smi` report, here or behind the launcher."""

import csv
import json
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from workbench.errors import WorkbenchError
from workbench.settings import Settings
from workbench.targets import Target, Vendor
from workbench.toolchain.launcher import launch
from workbench.toolchain.locate import find_toolchain
from workbench.wording import listed

_QUERIES: dict[Vendor, tuple[str, ...]] = {
    "nvidia": ("nvidia-smi", "--query-gpu=index,name,compute_cap,uuid", "--format=csv,noheader"),
    "amd": ("rocm-smi", "--showproductname", "--json"),
}
_VISIBLE: dict[Vendor, tuple[str, ...]] = {
    "nvidia": ("CUDA_VISIBLE_DEVICES",),
    "amd": ("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"),
}
_QUERY_SECONDS = 30
_NOT_FOUND = 127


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


def find_devices(vendor: Vendor, settings: Settings) -> tuple[Device, ...]:
    """Raises `NoDevice`, with the reason, if there is none."""
    found = _query(vendor, settings.launcher, os.environ.get("PATH", ""))
    if isinstance(found, str):
        raise NoDevice(found)
    return found


def usable_device(target: Target, settings: Settings) -> Device:
    """A GPU that runs code for `target`. The error says why there is none."""
    try:
        devices = find_devices(target.vendor, settings)
    except NoDevice as error:
        raise NoDevice(f"no GPU for {target.name}: {error}; use --runner sim") from None
    device = next((device for device in devices if device.arch == target.name), None)
    if not device:
        present = listed(list(dict.fromkeys(map(str, devices))))
        option = "--arch or --reference-arch" if target.vendor == "nvidia" else "--arch"
        raise NoDevice(
            f"no GPU for {target.name}: found {present}; "
            f"name {devices[0].arch} with {option}, or use --runner sim"
        )
    if target.vendor == "amd" and not settings.launcher and not find_toolchain().rocm.can_run:
        raise NoDevice(
            f"found {device}, but no ROCm 7 runtime to drive it; install ROCm 7 and set ROCM_PATH, "
            "or use --runner sim"
        )
    return device


def selection(device: Device, settings: Settings) -> dict[str, str]:
    """The environment that picks `device` among others, unless a user or a scheduler has chosen."""
    variables = _VISIBLE[device.vendor]
    mixed = any(other.arch != device.arch for other in find_devices(device.vendor, settings))
    chosen = settings.launcher or any(name in os.environ for name in variables)
    return {variables[0]: device.selector} if mixed and not chosen else {}


@lru_cache
def _query(vendor: Vendor, launcher: str, path: str) -> tuple[Device, ...] | str:
    """The devices, or why there are none."""
    command = _QUERIES[vendor]
    if not launcher and not shutil.which(command[0], path=path):
        return f"{command[0]} is not installed"
    result = launch(command, Settings(launcher=launcher, timeout=_QUERY_SECONDS))
    if result.status == _NOT_FOUND:
        return f"{command[0]} is not installed where '{launcher}' runs"
    devices = tuple((_nvidia if vendor == "nvidia" else _amd)(result.stdout))
    said = " ".join((result.stdout + result.stderr).split())[:300]
    return (
        devices or f"{command[0]} lists no GPU, so check the driver; it says: {said or 'nothing'}"
    )


def _nvidia(output: str) -> Iterator[Device]:
    for row in csv.reader(output.splitlines(), skipinitialspace=True):
        if len(row) == 4 and re.fullmatch(r"\d+\.\d", row[2]):
            yield Device("nvidia", f"sm_{row[2].replace('.', '')}", row[1], row[3])


def _amd(output: str) -> Iterator[Device]:
    try:
        cards = json.loads(output[output.find("{") : output.rfind("}") + 1])
    except ValueError:
        return
    for key, card in cards.items():
        fields = (
            {name.lower(): str(text) for name, text in card.items()} if type(card) is dict else {}
        )
        arch = fields.get("gfx version", "")
        if key.startswith("card") and arch.startswith("gfx"):
            # Some versions print the last digit in decimal: gfx9010 for gfx90a.
            if decimal := re.fullmatch(r"gfx(9\d)(1[0-5])", arch):
                arch = f"gfx{decimal[1]}{int(decimal[2]):x}"
            yield Device(
                "amd", arch, fields.get("card series", "an AMD GPU"), key.removeprefix("card")
            )
