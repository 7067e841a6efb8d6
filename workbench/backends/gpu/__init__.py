"""Run programs on real GPUs."""

from workbench.backends.gpu.backend import Gpu
from workbench.backends.gpu.devices import Device, NoDevice, find_devices, usable_device

__all__ = ["Device", "Gpu", "NoDevice", "find_devices", "usable_device"]
