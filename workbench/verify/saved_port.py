"""A port that exists already, which stands in for the conversion."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.backends.protocol import Port
from workbench.convert import enabled_rules
from workbench.convert.unit import ONE_SOURCE_MARK
from workbench.settings import Settings
from workbench.source.hip_switches import hip_switches, is_still_cuda, switched_off, switched_on
from workbench.source.includes import find_sources
from workbench.targets import Target, get_target


@dataclass(frozen=True)
class Build:
    sources: tuple[Path, ...]
    settings: Settings


@dataclass(frozen=True)
class SavedPort:
    own: Build
    as_cuda: Build | None = None
    """For one source that serves both vendors."""

    def on(self, target: Target) -> Port:
        build = self.as_cuda if self.as_cuda and target.language == "cuda" else self.own
        return Port(build.sources, build.settings)


def port_in_files(paths: Sequence[Path], settings: Settings) -> SavedPort:
    """Files that are CUDA with HIP branches of their own are built through those."""
    reached = (find_sources(path, None, settings, None).files for path in paths)
    texts = [file.text for files in reached for file in files]
    switches = hip_switches(texts) if is_still_cuda(texts) else []
    as_cuda = Build(tuple(paths), switched_off(settings))
    return SavedPort(
        Build(tuple(paths), switched_on(settings, switches)),
        as_cuda if serves_both_vendors(texts, settings) else None,
    )


def serves_both_vendors(texts: Sequence[str], settings: Settings) -> bool:
    return "one-source" in enabled_rules(settings) or any(ONE_SOURCE_MARK in one for one in texts)


def targets_to_verify(settings: Settings, port: SavedPort | None) -> tuple[Target, ...]:
    """The chosen ones, and the original's too if the port must still work as CUDA."""
    languages = {target.language for target in settings.targets}
    is_for_both = bool(port.as_cuda) if port else serves_both_vendors((), settings)
    if is_for_both and "hip" in languages and "cuda" not in languages:
        return (*settings.targets, get_target(settings.reference_arch))
    return settings.targets
