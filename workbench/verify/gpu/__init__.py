"""Run programs on real GPUs."""

from workbench.verify.gpu.backend import Gpu
from workbench.verify.gpu.devices import Device, NoDevice, find_devices, usable_device

__all__ = ["Device", "Gpu", "NoDevice", "find_devices", "usable_device"]
