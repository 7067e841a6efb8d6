"""Choose the GPU that runs a target's code."""

import os

from workbench.settings import Settings
from workbench.targets import Target, Vendor
from workbench.toolchain.gpus import Device, NoDevice, find_devices
from workbench.toolchain.locate import find_toolchain
from workbench.wording import listed

_VISIBLE: dict[Vendor, tuple[str, ...]] = {
    "nvidia": ("CUDA_VISIBLE_DEVICES",),
    "amd": ("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"),
}


def usable_device(target: Target, settings: Settings) -> Device:
    """A GPU that runs code for `target`. The error says why there is none."""
    try:
        devices = find_devices(target.vendor, settings)
    except NoDevice as error:
        raise NoDevice(f"no GPU for {target.name}: {error}; use --runner sim") from None
    device = next((device for device in devices if target.runs_on(device.arch)), None)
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
