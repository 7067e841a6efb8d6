"""What each PTX instruction means in C++. Each module adds one family to `step.HANDLERS`."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
