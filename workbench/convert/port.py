"""A unit's default conversion as a unit of its own, for the rules that compare the two."""

from workbench.convert import edits
from workbench.convert.application import Application, Choice
from workbench.convert.collect import Collected
from workbench.convert.unit import Port, Unit
from workbench.files import SourceText
from workbench.libraries.support import relative_name
from workbench.settings import Settings
from workbench.source.includes import Sources
from workbench.source.tokens import SourceFile, Span, Where


def default_port(unit: Unit, collected: Collected) -> Port:
    applied = Application(unit.sources, unit.files, collected, Choice.of(Settings())).applied
    made = {file: applied[file].edits if file in applied else [] for file in unit.all_files}
    ported = {file: file for file in unit.all_files}
    ported |= {file: SourceFile(file.path, SourceText(applied[file].text)) for file in applied}
    original = {port: file for file, port in ported.items()}

    def to_port(where: Where) -> Span:
        return Span(
            ported[where.file], *edits.output_range(made[where.file], where.start, where.end)
        )

    def to_source(where: Where) -> Span:
        file = original[where.file]
        return Span(file, *edits.source_range(made[file], where.start, where.end))

    sources = _ported_sources(unit.sources, ported)
    return Port(Unit(sources, unit.settings, language="hip"), to_port, to_source)


def _ported_sources(sources: Sources, ported: dict[SourceFile, SourceFile]) -> Sources:
    names = sources.output_names
    result = Sources(list(ported.values()), {ported[file]: names[file] for file in ported})
    by_spelling = {}
    for site, header in sources.included.items():
        includer = site.hash.file
        by_spelling[includer, site.header] = header
        by_spelling[includer, relative_name(names[header], names[includer])] = header
    for file, port in ported.items():
        for directive in port.directives:
            if found := by_spelling.get((file, directive.header)):
                result.included[directive] = ported[found]
    return result
