"""Run programs on real GPUs."""

from workbench.backends.gpu.backend import Gpu
from workbench.backends.gpu.devices import usable_device
from workbench.toolchain.gpus import Device, NoDevice, find_devices

__all__ = ["Device", "Gpu", "NoDevice", "find_devices", "usable_device"]
