"""A class on a real JupyterHub, on loopback. All learners run the walkthrough at once.

python -m benchmarks._classroom [LEARNERS]
"""

import contextlib
import json
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import psutil
import requests
import websocket

from workbench.classroom import lessons
from workbench.classroom.hub.accounts import read_roster

_PATIENCE_SECONDS = 1800


@dataclass(frozen=True)
class Hub:
    url: str
    folder: Path
    process: psutil.Process


def _until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(requests.ConnectionError):
            if condition():
                return
        time.sleep(1)
    raise TimeoutError(what)


@contextlib.contextmanager
def start_hub(folder: Path, *options: str) -> Iterator[Hub]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "workbench.cli", "hub", folder, f"--port={port}", *options]
    log = folder.with_suffix(".log")
    with log.open("w") as file:
        process = psutil.Popen(command, stdout=file, stderr=subprocess.STDOUT)
    try:
        _until(lambda: process.poll() is not None or requests.get(f"{url}/hub/health").ok, "hub")
        if process.poll() is not None:
            raise RuntimeError(log.read_text())
        yield Hub(url, folder, process)
    finally:
        if process.poll() is None:
            process.terminate()
        process.wait()


class Learner:
    """Signs in with a password, and runs cells, as a browser does."""

    def __init__(self, hub: Hub, name: str, password: str | None = None) -> None:
        self._session = session = requests.Session()
        self._url = f"{hub.url}/user/{name}"
        session.get(f"{hub.url}/hub/login")
        form = {"username": name, "password": password or read_roster(hub.folder).passwords[name]}
        form["_xsrf"] = session.cookies["_xsrf"]
        session.post(f"{hub.url}/hub/login", data=form).raise_for_status()
        _until(
            lambda: "/hub/" not in (page := session.get(f"{self._url}/lab")).url and page.ok, name
        )
        session.headers["X-XSRFToken"] = session.cookies.get("_xsrf", path=f"/user/{name}/")

    def start_kernel(self) -> None:
        started = self._session.post(f"{self._url}/api/kernels")
        started.raise_for_status()
        address = f"{self._url}/api/kernels/{started.json()['id']}/channels"
        headers = self._session.prepare_request(requests.Request("GET", address)).headers
        self._channel = websocket.create_connection(
            address.replace("http", "ws", 1),
            cookie=headers["Cookie"],
            header={"X-XSRFToken": headers["X-XSRFToken"]},
            timeout=_PATIENCE_SECONDS,
        )

    def run(self, code: str) -> str:
        """What the cell shows. The text of an error starts with `ERROR`."""
        header = {"msg_id": uuid.uuid4().hex, "msg_type": "execute_request", "version": "5.3"}
        content = {"code": code, "silent": False, "stop_on_error": False}
        request = {"header": header, "parent_header": {}, "metadata": {}, "content": content}
        self._channel.send(json.dumps({**request, "channel": "shell"}))
        shown = []
        while True:
            message = json.loads(self._channel.recv())
            content = message["content"]
            if content.get("execution_state") in ("restarting", "dead"):
                return "ERROR: the kernel died"
            if message["parent_header"].get("msg_id") != header["msg_id"]:
                continue
            if content.get("execution_state") == "idle":
                return "".join(shown)
            if message["msg_type"] == "error":
                shown.append(f"ERROR {content['ename']}: {content['evalue']}")
            shown.append(content.get("text") or content.get("data", {}).get("text/plain", ""))


def _walk_through(hub: Hub, name: str) -> list[str]:
    """The faults that this learner met."""
    learner = Learner(hub, name)
    learner.start_kernel()
    faults = []
    for cell in lessons.read_notebook(lessons.sources_folder() / lessons.WALKTHROUGH).cells:
        tags = lessons.tags(cell)
        if cell.cell_type == "code" and not tags & {"starter", "wrong"}:
            shown = learner.run(cell.source)
            wanted = [": passed"] if "check" in tags else cell.metadata.get("shows", [])
            failed = ("ERROR" in shown) != ("raises-exception" in tags)
            if failed or not all(text in shown for text in wanted):
                faults.append(f"{name}, {cell.id}: {shown[-500:]}")
    return faults


def _memory(hub: Hub) -> Counter[str]:
    """Bytes by learner, as proportional set sizes: a page that n processes share counts 1/n."""
    used: Counter[str] = Counter()
    for process in (hub.process, *hub.process.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            used[process.environ().get("JUPYTERHUB_USER", "hub")] += process.memory_full_info().pss
    return used


def main(count: int) -> int:
    with (
        tempfile.TemporaryDirectory(prefix="workbench-") as scratch,
        start_hub(Path(scratch, "class"), f"--learners={count}", "--warm=1") as hub,
        ThreadPoolExecutor(count) as pool,
    ):
        start, peaks, total = time.monotonic(), Counter[str](), 0
        work = [pool.submit(_walk_through, hub, name) for name in read_roster(hub.folder).passwords]
        while wait(work, timeout=1).not_done:
            peaks |= (now := _memory(hub))
            total = max(total, now.total())
        seconds = time.monotonic() - start
        faults = [fault for one in work for fault in one.result()]
        processes = hub.process.children(recursive=True)
        cpu = sum(sum(process.cpu_times()[:4]) for process in processes)
        files = (path for path in (hub.folder / "learners").rglob("*") if path.is_file())
        disk = sum(path.stat().st_size for path in files)
    hub_peak, largest = peaks.pop("hub"), max(peaks.values())
    print(*faults, f"{count} learners, {len(faults)} faults, {seconds:.0f} s", sep="\n")
    print(f"each: {cpu / count:.0f} CPU s, {disk / count / 1e6:.0f} MB of disk")
    print(f"peak memory: {largest / 1e6:.0f} MB for the largest learner (limit: 500),")
    print(f"{hub_peak / 1e6:.0f} MB for the hub and its proxy, {total / 1e6:.0f} MB in all")
    return int(bool(faults) or largest >= 500e6)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 20))
