"""Read the bytes of a readback as the scalars that the source says they are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.backends.trace import Field, Region

Array = NDArray[Any]

_WIDTHS = (8, 4, 2, 1)


@dataclass(frozen=True)
class Column:
    """One field of all the elements of a region."""

    region: Region
    field: Field

    @property
    def is_float(self) -> bool:
        return self.field.kind in ("f16", "bf16", "f32", "f64")

    @property
    def name(self) -> str:
        return self.region.name + (f"[]{self.field.name}" if self.field.name else "")

    def bits(self, data: NDArray[np.uint8]) -> Array:
        """The scalars in `data`, as unsigned integers. Bytes outside the region read as zero."""
        region, field, size = self.region, self.field, self.region.element.size
        own = data[region.start : region.start + region.size]
        lead = region.offset % size
        if lead or own.size % size:
            own = np.pad(own, (lead, -(lead + own.size) % size))
        part = own.reshape(-1, size)[:, field.offset : field.offset + field.size * field.count]
        return np.ascontiguousarray(part).view(f"u{field.size}").reshape(-1)

    def values(self, bits: Array) -> Array:
        kind, size = self.field.kind, self.field.size
        if kind == "bf16":
            return (bits.astype(np.uint32) << 16).view(np.float32)
        return bits.view(f"{'f' if self.is_float else 'i' if kind == 'int' else 'u'}{size}")

    def position(self, index: int) -> int:
        """Where in the readback scalar `index` starts."""
        row, item = divmod(index, self.field.count)
        size = self.region.element.size
        within = row * size + self.field.offset + item * self.field.size - self.region.offset % size
        return self.region.start + max(within, 0)

    def place(self, index: int) -> str:
        """Such as `points[3].position[1]`."""
        row, item = divmod(index, self.field.count)
        element = self.region.offset // self.region.element.size + row
        suffix = f"[{item}]" if self.field.count > 1 else ""
        return f"{self.region.name}[{element}]{self.field.name}{suffix}"


def columns(region: Region) -> list[Column]:
    return [Column(region, _readable(field)) for field in region.element.fields if field.count]


def _readable(field: Field) -> Field:
    """Scalars of odd sizes, such as 128-bit integers, become several unsigned ones."""
    if field.size in _WIDTHS:
        return field
    width = next(width for width in _WIDTHS if field.size % width == 0)
    return replace(field, kind="uint", size=width, count=field.count * field.size // width)


def are_close(original: Any, port: Any, rtol: float, atol: float) -> Any:
    """For arrays or single floats. A NaN matches any NaN, and an infinity only itself."""
    with np.errstate(all="ignore"):
        original, port = np.asarray(original, np.float64), np.asarray(port, np.float64)
        error = np.abs(original - port)
        near = np.isfinite(error) & (error <= atol + rtol * np.abs(original))
        return near | (original == port) | (np.isnan(original) & np.isnan(port))


def errors(original: Array, port: Array) -> Array:
    """The absolute differences, with zero where a value is not finite."""
    with np.errstate(all="ignore"):
        error = np.abs(original.astype(np.float64) - port.astype(np.float64))
    return np.where(np.isfinite(error), error, 0.0)


def are_addresses(values: Any) -> Any:
    """Whether integers lie where Linux puts a program's heap, stack and mappings."""
    return (values >> 44 >= 1) & (values >> 44 <= 7)
