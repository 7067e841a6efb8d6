"""Build a HIP project in two rounds of Ninja.

The first runs the compiler's front end on each file. Its symbols tell which files need relocatable
device code, and which belong to each program. The second generates code and links.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from workbench.build.memory import Memory
from workbench.build.ninja import Ran, Step, run_ninja
from workbench.build.outputs import Planner
from workbench.build.units import Unit, has_no_device_code
from workbench.files import write_if_different
from workbench.findings import Finding
from workbench.project.database import DATABASE_NAME
from workbench.project.layout import Project
from workbench.project.linkage import FileSymbols, device_groups, program_files
from workbench.project.products import Product
from workbench.toolchain.cache import digest
from workbench.toolchain.diagnostics import CompileError, parse_diagnostics
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.parallel import in_parallel
from workbench.toolchain.precompiled import may_have_caused

_PLAIN, _PRECOMPILED = "plain C++", "precompiled header"


class Builder:
    def __init__(
        self, project: Project, folder: Path, lock: int, progress: Callable[[str], None], lto: bool
    ) -> None:
        self._project, self._folder, self._lock, self._lto = project, folder, lock, lto
        self._progress = progress
        self._memory = Memory(folder)
        self._passes: dict[Unit, list[Step]] = {}
        self.ran: list[Ran] = []

    def build(self, products: Sequence[Product]) -> None:
        """Raises `CompileError`."""
        (self._folder / "objects").mkdir(exist_ok=True)
        sources = dict.fromkeys(path for product in products for path in product.files)
        try:
            units = self._front_end([self._unit(source) for source in sources])
            symbols = {unit.source: unit.symbols(self._folder) for unit in units}
            self._link(products, units, symbols)
        finally:
            self._memory.save()

    def _unit(self, source: Path) -> Unit:
        project = self._project
        files = (source, *project.reach(source).headers)
        identity = digest(find_toolchain().identity, files, self._memory.ages(files))
        failed = self._memory.fallbacks.get(digest(project.text(source)), ())
        return Unit(
            source,
            project.name(source),
            project.text(source),
            project.settings_for(source),
            identity,
            is_plain=_PLAIN not in failed and has_no_device_code(project, source),
            precompiled=_PRECOMPILED not in failed,
        )

    def _steps(self, units: Sequence[Unit], relocatable: set[str]) -> list[Step]:
        chosen = [unit.relocatable() if unit.name in relocatable else unit for unit in units]
        new = {unit: unit.steps(lto=self._lto) for unit in chosen if unit not in self._passes}
        made = iter(in_parallel(make for makers in new.values() for make in makers))
        self._passes |= {unit: [next(made) for _ in makers] for unit, makers in new.items()}
        return [step for unit in chosen for step in self._passes[unit]]

    def _front_end(self, units: list[Unit]) -> list[Unit]:
        """A file that fails on a short cut is tried again without it."""
        while True:
            self._memory.save()  # So that a build that is killed has noted the files' times.
            ran = self._run("passes.ninja", self._steps(units, self._memory.relocatable))
            logs = {done.step.source: done.log for done in ran if done.failed}
            retried = [self._fall_back(u, logs[u.source]) if u.source in logs else u for u in units]
            if retried == units:
                self._raise_failures(ran)
                return units
            units = retried

    def _fall_back(self, unit: Unit, log: str) -> Unit:
        if unit.is_plain and unit.source.suffix != ".c":
            short_cut, unit = _PLAIN, replace(unit, is_plain=False)
        elif not unit.is_plain and unit.precompiled and may_have_caused(CompileError((), log)):
            short_cut, unit = _PRECOMPILED, replace(unit, precompiled=False)
        else:
            return unit
        self._memory.fallbacks.setdefault(digest(unit.text), []).append(short_cut)
        return unit

    def _link(
        self, products: Sequence[Product], units: list[Unit], symbols: dict[Path, FileSymbols]
    ) -> None:
        members = {
            product.path: program_files(product.main, product.others, symbols)
            if product.main
            else list(product.others)
            for product in products
        }
        crossing = {
            self._project.name(source)
            for files in members.values()
            for group in device_groups(files, symbols)
            for source in group
        }
        self._memory.relocatable = crossing
        final = {u.source: u.relocatable() if u.name in crossing else u for u in units}
        entries = [unit.database_entry(self._folder) for unit in final.values()]
        write_if_different(self._folder / DATABASE_NAME, json.dumps(entries, indent=1).encode())
        planner = Planner(self._folder, self._project.settings, symbols, self._lto)
        for path, files in members.items():
            planner.plan(path, [final[source] for source in files])
        steps = [*self._steps(units, crossing), *planner.steps.values()]
        self._raise_failures(self._run("build.ninja", steps))

    def _run(self, name: str, steps: Sequence[Step]) -> list[Ran]:
        def announce(done: Ran) -> None:
            done.reason = done.reason.replace(f"{self._project.root}/", "")
            self._progress(f"{done.step.subject}: {done.step.action}: {done.reason}")

        ran = run_ninja(self._folder, name, steps, self._lock, announce)
        self.ran += ran
        return ran

    def _raise_failures(self, ran: Sequence[Ran]) -> None:
        if failed := [done for done in ran if done.failed]:
            errors = (found for done in failed for found in self._errors(done))
            raise CompileError(list(dict.fromkeys(errors)), "".join(done.log for done in failed))

    def _errors(self, done: Ran) -> list[Finding]:
        place = done.step.source or self._project.root / done.step.subject
        place = place if place.exists() else self._project.root
        errors = [f for f in parse_diagnostics(done.log, place) if f.severity == "error"]
        message = (
            f"the {done.step.action} of {done.step.subject} failed: {done.log.strip()[-2000:]}"
        )
        return errors or [Finding(str(place), 1, 1, "compile", "error", message)]

    def warnings(self) -> list[Finding]:
        passes = ((done.log, done.step.source) for done in self.ran if not done.failed)
        found = (f for log, source in passes if source for f in parse_diagnostics(log, source))
        return list(dict.fromkeys(found))
