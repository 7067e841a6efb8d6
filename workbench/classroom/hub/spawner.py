"""Starts each learner's server in a folder of its own, within limits, under the hub's account."""

import contextlib
import itertools
import math
import os
import resource
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil
from jupyterhub.spawner import LocalProcessSpawner
from jupyterhub.traitlets import ByteSpecification
from traitlets import default

from workbench import classroom
from workbench.classroom.hub.confinement import confine
from workbench.classroom.lessons import WALKTHROUGH
from workbench.toolchain.locate import home

_PASSED_ON = ("PATH", "LANG", "CONDA_PREFIX", "ROCM_PATH")

_next_core = itertools.count()


class LearnerSpawner(LocalProcessSpawner):  # type: ignore[misc]
    largest_file = ByteSpecification(1 << 30, help="The most that one file may hold.", config=True)

    @default("cmd")
    def _this_environment(self) -> list[str]:
        root = ["--allow-root"] if os.geteuid() == 0 else []
        offline = [
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        ]
        return [sys.executable, "-P", "-m", "jupyterhub.singleuser", *root, *offline]

    @default("default_url")
    def _walkthrough(self) -> str:
        return f"/lab/tree/{WALKTHROUGH}"

    @default("poll_interval")
    def _often(self) -> int:
        return 2

    @property
    def home_folder(self) -> Path:
        return Path.cwd() / "learners" / str(self.user.name)

    def user_env(self, env: dict[str, str]) -> dict[str, str]:
        return env | {
            **{name: os.environ[name] for name in _PASSED_ON if name in os.environ},
            "USER": self.user.name,
            "HOME": str(self.home_folder),
            "TMPDIR": str(self.home_folder / ".tmp"),
            "SHELL": "/bin/bash",
            "WORKBENCH_HOME": str(home()),
            "WORKBENCH_SHARED_CACHE": str(Path.cwd() / "cache"),
            "OPENBLAS_NUM_THREADS": "1",
        }

    async def start(self) -> Any:
        classroom.install(self.home_folder)
        (self.home_folder / ".tmp").mkdir(exist_ok=True)
        return await super().start()

    def make_preexec_fn(self, name: str) -> Callable[[], None]:
        folder, own = Path.cwd(), self.home_folder
        cores = sorted(os.sched_getaffinity(0))
        count = min(math.ceil(self.cpu_limit or len(cores)), len(cores))
        chosen = {cores[next(_next_core) % len(cores)] for _ in range(count)}

        def limit() -> None:
            os.chdir(own)
            os.nice(5)  # The hub stays quick to answer.
            os.sched_setaffinity(0, chosen)
            resource.setrlimit(resource.RLIMIT_FSIZE, (self.largest_file, self.largest_file))
            confine([own, Path("/dev")], hidden=folder, readable=[folder / "cache"])

        return limit

    async def poll(self) -> int | None:
        status: int | None = await super().poll()
        if status is None and self.mem_limit:
            with contextlib.suppress(psutil.Error):
                self._keep_memory_limit()
        return status

    def _keep_memory_limit(self) -> None:
        """The server itself is spared, so the learner can still save."""
        server = psutil.Process(self.pid)
        children = server.children(recursive=True)
        if sum(one.memory_info().rss for one in (server, *children)) <= self.mem_limit:
            return  # This overestimates, but it is far cheaper than what follows.
        sizes = {child: child.memory_full_info().pss for child in children}
        if sizes and server.memory_full_info().pss + sum(sizes.values()) > self.mem_limit:
            largest = max(sizes, key=sizes.__getitem__)
            self.log.warning("%s is over the memory limit: ending %s", self.user.name, largest)
            largest.kill()
