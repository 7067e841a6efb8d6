"""Small questions to an ELF file."""

import io
from collections.abc import Iterator
from typing import Any

from elftools.elf.elffile import ELFFile

ELF_MAGIC = b"\x7fELF"


class Damaged(Exception):
    """Part of a binary is missing or makes no sense. The message says which."""


def parse_elf(data: bytes) -> Any:
    elf = ELFFile(io.BytesIO(data))
    if elf["e_shoff"] + elf["e_shnum"] * elf["e_shentsize"] > len(data):
        raise Damaged("its table of sections lies past its end")
    return elf


def symbols(elf: Any, table: str = ".symtab") -> Iterator[Any]:
    section = elf.get_section_by_name(table)
    return iter(section.iter_symbols() if section else ())


def defined_functions(elf: Any) -> list[str]:
    """The functions that a shared library offers."""
    functions = (found for found in symbols(elf, ".dynsym") if found["st_info"].type == "STT_FUNC")
    return sorted({found.name for found in functions if found["st_shndx"] != "SHN_UNDEF"})
