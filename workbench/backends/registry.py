"""The one place that knows which back end serves which target."""

import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from workbench.backends.ascend.sources import AscendC
from workbench.backends.cuda_and_hip import CudaAndHip
from workbench.backends.outcome import Conditions, Outcome
from workbench.backends.protocol import Backend, Platform
from workbench.errors import WorkbenchError
from workbench.files import read_source
from workbench.findings import has_errors
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.process import OnOutput
from workbench.wording import listed

PLATFORMS: tuple[Platform, ...] = (CudaAndHip(), AscendC())

_SIGNAL_STATUS = 128


def platform_of(target: Target) -> Platform:
    return next(one for one in PLATFORMS if target.language in one.suffixes)


def by_platform(settings: Settings) -> dict[Platform, Settings]:
    """`settings` once for each platform among its targets, with that platform's targets alone."""
    names: dict[Platform, list[str]] = {}
    for target in settings.targets:
        names.setdefault(platform_of(target), []).append(target.name)
    return {platform: replace(settings, arch=tuple(own)) for platform, own in names.items()}


def one_platform(settings: Settings) -> Platform:
    """For work whose result is in one language. Targets that need several are refused."""
    split = by_platform(settings)
    if len(split) > 1:
        wants = [f"{one.name} for {', '.join(own.arch)}" for one, own in split.items()]
        raise WorkbenchError(
            f"one port is in one language, but the targets need {listed(wants)}; "
            "choose the targets of one language with --arch"
        )
    return next(iter(split))


def for_source(path: Path, settings: Settings) -> Settings:
    """A source that only one platform reads gets that platform's targets."""
    for platform in PLATFORMS:
        if platform.default_arch and path.suffix.lower() in platform.suffixes.values():
            return by_platform(settings).get(
                platform, replace(settings, arch=(platform.default_arch,))
            )
    return settings


def is_cuda(path: Path) -> bool:
    """False for a source whose suffix shows it to be a port already."""
    suffixes = (item for platform in PLATFORMS for item in platform.suffixes.items())
    return all(path.suffix.lower() != own or language == "cuda" for language, own in suffixes)


def target_to_run(source: Path, settings: Settings) -> Target:
    """The first target that takes `source` as it is."""
    targets, suffix = settings.targets, source.suffix.lower()
    own = [one for one in targets if platform_of(one).suffixes[one.language] == suffix]
    if not own and len({target.language for target in targets}) > 1:
        raise WorkbenchError(
            f"the targets {listed(settings.arch)} take different languages, and the name of "
            f"{source} does not say which it is in; choose one with --arch"
        )
    return (own or targets)[0]


def choose_backend(target: Target, settings: Settings) -> Backend:
    """Where programs for `target` are built and run under `settings.runner`."""
    platform = platform_of(target)
    if settings.runner == "gpu" and platform not in by_platform(settings):
        # The original of another platform's port. A machine with an NPU rarely has a GPU too.
        settings = replace(settings, runner="auto")
    return platform.backend(target, settings)


def run(
    sources: Sequence[Path],
    target: Target,
    settings: Settings,
    args: Sequence[str] = (),
    *,
    cwd: Path | None = None,
    stdin: int = subprocess.DEVNULL,
    on_output: OnOutput | None = None,
) -> Outcome:
    """Build and run a program, unconverted. Raises `CompileError` or `Unsupported`."""
    check_readable(sources)
    executable = choose_backend(target, settings).build(sources, target, settings, record=False)
    outcome = executable(
        args, settings, conditions=Conditions(), cwd=cwd, stdin=stdin, on_output=on_output
    )
    return outcome.for_user(settings)


def check_readable(sources: Sequence[Path]) -> None:
    if not sources:
        raise WorkbenchError("no source file was given")
    for source in sources:
        read_source(source)


def problems(outcome: Outcome) -> list[str]:
    """What we have to say about a run, beside the program's own output."""
    messages = [str(fault) for fault in outcome.trace.faults]
    messages += (f"silenced: {one.rule} at {one.path}:{one.line}" for one in outcome.silenced)
    if outcome.trace.unsupported:
        messages.append(f"unsupported: the program needs {listed(outcome.trace.unsupported)}")
    elif outcome.process.abnormal_end:
        messages.append(f"the program {outcome.process.abnormal_end}")
    return messages


def exit_status(outcome: Outcome, settings: Settings, *, checked: bool = False) -> int:
    """The program's own, as a shell gives it, but not 0 after a limit or a checker's report."""
    process = outcome.process
    if process.limit or outcome.trace.unsupported:
        return 1
    if process.status < 0:
        return _SIGNAL_STATUS - process.status
    return process.status or int(
        (checked or settings.sanitize) and has_errors(outcome.trace.faults)
    )
