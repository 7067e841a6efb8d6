"""Give recorded device data its element types."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.backends.trace import FIRST_KERNEL, ElementType, Field, Readback, Region, ScalarKind

_WRITER_BITS = 12
_MOST_REGIONS = 1000


def _scalar(name: str, kind: ScalarKind, size: int) -> ElementType:
    return ElementType(name, size, (Field("", 0, kind, size),))


# In the order of StoreKind in runtime/abi.h.
_STORED_TYPES = (
    _scalar("unsigned char", "uint", 1),
    _scalar("short", "int", 2),
    _scalar("int", "int", 4),
    _scalar("long long", "int", 8),
    _scalar("half", "f16", 2),
    _scalar("bfloat16", "bf16", 2),
    _scalar("float", "f32", 4),
    _scalar("double", "f64", 8),
    _scalar("pointer", "pointer", 8),
)
_FIRST_GARBAGE = len(_STORED_TYPES) << _WRITER_BITS
"""Marks from here on are for bytes that a kernel took from unwritten memory."""


class RecordedData:
    def __init__(self, path: Path) -> None:
        self._bytes = np.asarray(np.memmap(path, np.uint8, "r"))

    def readback(self, event: dict[str, Any], launches_before: int) -> Readback:
        start, size = event["offset"], event["size"]
        marks = self._bytes[start : start + 2 * size].view(np.uint16)
        marks = (
            np.where(marks < _FIRST_GARBAGE, marks, 0)
            if marks.max(initial=0) >= _FIRST_GARBAGE
            else marks
        )
        return Readback(
            origin=event["origin"],
            data=self._bytes[start + 2 * size : start + 3 * size],
            writers=marks & np.uint16((1 << _WRITER_BITS) - 1),
            regions=tuple(_regions(event["tags"], event["position"], marks)),
            launches_before=launches_before,
            destination=event["destination"],
            position=event["position"],
            fresh=event["fresh"],
        )


def _regions(tags: list[list[Any]], position: int, marks: NDArray[np.uint16]) -> Iterator[Region]:
    """Each tag holds from its own offset to the next tag's. The first also reaches backwards."""
    tags = tags or [[-position, "buffer", None]]
    # Pointers of one type into one allocation, as for chunks on streams, name one array.
    kept = [tags[0], *(tag for before, tag in pairwise(tags) if tag[1:] != before[1:])]
    ends = [*(tag[0] for tag in kept[1:]), len(marks)]
    for index, ((origin, name, declared), end) in enumerate(zip(kept, ends, strict=True)):
        element = _element_type(declared)
        if index == 0:
            origin -= (origin + position) // element.size * element.size
            if origin > 0:
                yield Region(0, min(origin, len(marks)), position, name, _STORED_TYPES[0])
        start, end = max(origin, 0), min(end, len(marks))
        if start < end:
            region = Region(start, end - start, start - origin, name, element)
            is_bytes = element.size == 1 and element.fields[0].kind != "bool"
            yield from _by_stored_type(region, marks[start:end]) if is_bytes else [region]


def _element_type(declared: list[Any] | None) -> ElementType:
    if not declared:
        return _STORED_TYPES[0]
    name, size, fields = declared
    return ElementType(name, size, tuple(Field(*field) for field in fields))


def _by_stored_type(region: Region, marks: NDArray[np.uint16]) -> list[Region]:
    """Where the source says only `void*` or `char*`, the kernels' stores tell the type."""
    kinds = marks >> _WRITER_BITS
    edges = [0, *(np.flatnonzero(kinds[1:] != kinds[:-1])[:_MOST_REGIONS] + 1).tolist(), len(kinds)]
    if len(edges) > _MOST_REGIONS:
        # Scattered stores of one type still make an array of it. Mixed ones stay bytes.
        used = np.unique(kinds[marks % (1 << _WRITER_BITS) >= FIRST_KERNEL])
        return [replace(region, element=_STORED_TYPES[used[0]]) if len(used) == 1 else region]
    regions = []
    for start, end in pairwise(edges):
        element = _STORED_TYPES[kinds[start]] if kinds[start] else region.element
        regions.append(
            Region(region.start + start, end - start, region.offset + start, region.name, element)
        )
    return regions
