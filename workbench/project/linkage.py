"""Which files make up each program, and which must have their device code linked together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os.path import commonpath
from pathlib import Path

NM_FLAGS = ("--extern-only", "--portability")


@dataclass(frozen=True)
class Symbols:
    """Of one side of one file."""

    functions: frozenset[str] = frozenset()
    variables: frozenset[str] = frozenset()
    undefined: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, listing: str) -> "Symbols":
        """From what `llvm-nm` prints with `NM_FLAGS`."""
        rows = [row for line in listing.splitlines() if len(row := line.split()) > 1]
        functions = frozenset(name for name, kind, *_ in rows if kind in "TW")
        undefined = frozenset(name for name, kind, *_ in rows if kind in "Uwv")
        return cls(functions, frozenset(row[0] for row in rows) - functions - undefined, undefined)

    @property
    def defined(self) -> frozenset[str]:
        return self.functions | self.variables


@dataclass(frozen=True)
class FileSymbols:
    host: Symbols
    device: Symbols = Symbols()


def program_files(
    main: Path, others: Iterable[Path], symbols: Mapping[Path, FileSymbols]
) -> list[Path]:
    """`main` and what it needs, as a linker takes from an archive. The nearest definition wins."""
    definers: dict[str, Path] = {}
    for path in sorted(others, key=lambda path: (len(commonpath([path, main])), -len(path.parts))):
        definers |= dict.fromkeys(symbols[path].host.defined | symbols[path].device.defined, path)
    taken = [main]
    defined = set(symbols[main].host.defined | symbols[main].device.defined)
    for path in taken:
        for name in sorted(symbols[path].host.undefined | symbols[path].device.undefined):
            if name in definers and name not in defined:
                taken.append(found := definers[name])
                defined |= symbols[found].host.defined | symbols[found].device.defined
    return taken


def device_groups(files: Sequence[Path], symbols: Mapping[Path, FileSymbols]) -> list[list[Path]]:
    """The sets of two or more files between which a device symbol crosses."""
    definers = {name: path for path in files for name in symbols[path].device.defined}
    groups = {path: {path} for path in files}
    for path in files:
        own = symbols[path]
        # The host names a device variable when it copies to it. It launches kernels with no help.
        variables = (
            name
            for name in own.host.undefined
            if name in definers and name in symbols[definers[name]].device.variables
        )
        for name in {*own.device.undefined, *variables} & definers.keys():
            joined = groups[path] | groups[definers[name]]
            groups |= dict.fromkeys(joined, joined)
    return [
        list(group) for group in sorted({tuple(sorted(g)) for g in groups.values() if len(g) > 1})
    ]
