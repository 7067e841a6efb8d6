"""Hold the port to what the original left on the device, as far as that is a result at all.

As for the data that reaches the host, further runs of the original show what depends on the device,
the clock or the order of threads. Such data is set aside, and casts no doubt on the rest.
"""

import re
from dataclasses import replace

from workbench.backends.outcome import Conditions
from workbench.settings import Settings
from workbench.targets import Target
from workbench.verify.compare import Context, Tally, Variation
from workbench.verify.compare.left import LeftComparer
from workbench.verify.compare.tally import Cause
from workbench.verify.coverage import Code
from workbench.verify.explain import CLOCK_SCALE, Explainer, gives_up
from workbench.verify.observation import Observation
from workbench.verify.original import Prober

_USES_WAVES = re.compile(r"^warpSize$|^__(?:shfl|ballot)|wavefront", re.IGNORECASE)


def has_wider_waves(port: Code, target: Target, original: Target, settings: Settings) -> bool:
    """A port that our support headers keep to warps of 32 has not."""
    if target.wave_size == original.wave_size:
        return False
    support = (file.path for file in port.all_files if "cuda_compat" in file.path.parts)
    is_logical = any(path.name.startswith("warp") for path in support)
    return "native-waves" in settings.enable or (not is_logical and port.mentions(_USES_WAVES))


def compare_left(
    explained: Explainer, port: Observation, probe: Prober, context: Context, wider_waves: bool
) -> Tally:
    expected, conditions = explained.expected, explained.conditions
    if expected.trace.left is None or port.trace.left is None:
        return Tally()
    comparer = LeftComparer(expected.trace, port.trace, context, wider_waves)
    tally = comparer.compare()
    if not tally.differences or not (base := probe(conditions)):
        return tally
    if base.trace.read_device_properties and conditions != explained.on_target:
        moved = probe(explained.on_target)
        if moved and not gives_up(base, moved):
            base, conditions = moved, explained.on_target
            comparer = replace(comparer, original=moved.trace)
            tally = comparer.compare()
    others: list[tuple[Cause, Conditions]] = [("order", replace(conditions, reverse_order=True))]
    if base.trace.read_clock:
        others.insert(0, ("clock", replace(conditions, clock_scale=CLOCK_SCALE)))
    if base.trace.has_host_threads:
        others.append(("repeat", conditions))
    for cause, changed in others:
        run = probe.again if cause == "repeat" else probe
        if tally.differences and (varied := run(changed)):
            variations = [*comparer.variations, Variation(cause, base, varied, steady=False)]
            comparer = replace(comparer, variations=variations)
            tally = comparer.compare()
    return tally
