"""NumPy arrays and Python numbers as a kernel's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from workbench.errors import WorkbenchError


@dataclass(frozen=True)
class Parameter:
    """One line of what the driver prints."""

    kind: str
    size: int
    is_array: bool
    is_const: bool

    @classmethod
    def parse(cls, line: str) -> "Parameter":
        _, kind, size, is_array, is_const = line.split()
        return cls(kind, int(size), is_array == "1", is_const == "1")

    @property
    def is_output(self) -> bool:
        return self.is_array and not self.is_const

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"{self.kind}{self.size}")


def write_arguments(folder: Path, parameters: Sequence[Parameter], values: Sequence[Any]) -> None:
    if len(values) != len(parameters):
        raise WorkbenchError(f"it takes {len(parameters)} arguments, not {len(values)}")
    for index, (parameter, value) in enumerate(zip(parameters, values, strict=True)):
        try:
            if not parameter.is_array:
                (folder / str(index)).write_bytes(_scalar(parameter, value))
            elif value is not None:
                _check_array(parameter, value)
                _write_array(folder, index, values)
        except WorkbenchError as error:
            raise WorkbenchError(f"argument {index + 1} {error}") from None


def read_results(folder: Path, parameters: Sequence[Parameter], values: Sequence[Any]) -> None:
    for parameter, array in zip(parameters, values, strict=True):
        if parameter.is_output and array is not None and array.size:
            first = next(place for place, other in enumerate(values) if other is array)
            array[...] = np.fromfile(folder / f"{first}.out", array.dtype).reshape(array.shape)


def _write_array(folder: Path, index: int, values: Sequence[Any]) -> None:
    array = values[index]
    for earlier, other in enumerate(values[:index]):
        if other is array:
            (folder / str(index)).symlink_to(str(earlier))
            return
        if isinstance(other, np.ndarray) and np.shares_memory(other, array):
            raise WorkbenchError(f"overlaps argument {earlier + 1}; pass one array, or a copy")
    array.tofile(folder / str(index))  # In C order, whatever its strides.


def _check_array(parameter: Parameter, value: Any) -> None:
    if parameter.kind == "p":
        raise WorkbenchError("is a pointer to pointers, which no NumPy array can stand for")
    if not isinstance(value, np.ndarray) or value.dtype.hasobject:
        raise WorkbenchError(f"must be a NumPy array of numbers, not {type(value).__name__}")
    if parameter.kind in "biuf" and value.dtype != parameter.dtype:
        raise WorkbenchError(f"must be an array of {parameter.dtype}, not of {value.dtype}")
    if parameter.kind == "V" and (parameter.size % value.itemsize or value.nbytes % parameter.size):
        raise WorkbenchError(
            f"has elements of {parameter.size} bytes, unlike this array of {value.dtype}"
        )
    if parameter.is_output and not value.flags.writeable:
        raise WorkbenchError("is read-only, but the kernel may write to it")


def _scalar(parameter: Parameter, value: Any) -> bytes:
    if parameter.kind == "V":
        if not isinstance(value, np.generic | np.ndarray) or value.nbytes != parameter.size:
            raise WorkbenchError(f"is a struct: pass a NumPy value of {parameter.size} bytes")
        return value.tobytes()
    if parameter.kind == "f" and isinstance(value, Real):
        return np.array(value, parameter.dtype).tobytes()
    if parameter.kind != "f" and isinstance(value, Integral | np.bool_):
        if parameter.kind == "b":
            return bytes([bool(value)])
        limits = np.iinfo(parameter.dtype)
        if limits.min <= int(value) <= limits.max:
            return np.array(value, parameter.dtype).tobytes()
    shown = "an array" if isinstance(value, np.ndarray) else repr(value)
    raise WorkbenchError(f"must be a number that fits {parameter.dtype}, not {shown}")
