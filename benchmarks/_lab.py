"""A real Jupyter server and a real browser, for the benchmarks and the tests."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Browser, BrowserContext, Locator, Page, expect, sync_playwright

PATIENCE_SECONDS = 180

_QUIET = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false"},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
}
_PAGE = {"buildCheck": False}
"""That check starts Node at every load of the page."""


class NoChromium(Exception):
    pass


@dataclass(frozen=True)
class Lab:
    url: str
    """With the base URL, and a slash at the end."""
    token: str
    root: Path
    killed: Callable[[], AbstractContextManager[None]]
    """Kills the server, and starts it again at the same address afterwards."""

    def visit(self, browser: Browser, address: str = "lab?reset", **options) -> Page:
        window = browser.new_context(**{"viewport": {"width": 1366, "height": 768}, **options})
        return self.open_tab(window, address)

    def open_tab(self, window: BrowserContext, address: str) -> Page:
        page = window.new_page()
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(f"{self.url}{address}{'&' if '?' in address else '?'}token={self.token}")
        wait_until_restored(page)
        return page


def wait_until_restored(page: Page) -> None:
    page.wait_for_function("window.jupyterapp")
    page.evaluate("async () => { await jupyterapp.restored; }")
    page.locator("#jupyterlab-splash").wait_for(state="detached")


def execute(page: Page, command: str, **args) -> None:
    script = "async ([id, args]) => { await jupyterapp.commands.execute(id, args); }"
    page.evaluate(script, [command, args])


def open_editor(page: Page, path: str, **args) -> Locator:
    script = "async args => (await jupyterapp.commands.execute('docmanager:open', args)).id"
    editor = page.locator(f"#{page.evaluate(script, {'path': path, **args})}")
    expect(editor.locator(".wb-titles")).to_contain_text(Path(path).name)
    return editor


@contextmanager
def serve(root: Path) -> Iterator[Lab]:
    """On loopback, under a base URL, with none of the user's own settings."""
    token = secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="workbench-") as name:
        scratch = Path(name)
        for plugin, values in _QUIET.items():
            settings = (
                scratch / f"JUPYTER_CONFIG_DIR/lab/user-settings/{plugin}.jupyterlab-settings"
            )
            settings.parent.mkdir(parents=True)
            settings.write_text(json.dumps(values))
        (page := scratch / "JUPYTER_CONFIG_DIR/labconfig/page_config.json").parent.mkdir()
        page.write_text(json.dumps(_PAGE))
        folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        environment = os.environ | {folder: str(scratch / folder) for folder in folders}
        command = [
            *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
            *("--ip=127.0.0.1", f"--ServerApp.root_dir={root}", "--ServerApp.base_url=/class/a/"),
            "--LabApp.expose_app_in_browser=True",
            "--JupyterNotebookApp.expose_app_in_browser=True",
            "--LabApp.extension_manager=readonly",
            "--ServerApp.log_level=WARN",
            "--LanguageServerManager.autodetect=False",
        ]
        servers: list[subprocess.Popen] = []

        def start(port: int | None) -> str:
            own = environment | {"JUPYTER_TOKEN": token}
            servers.append(subprocess.Popen([*command, f"--port={port}"], env=own))
            return _wait_for_url(servers[-1], scratch / "JUPYTER_RUNTIME_DIR")

        @contextmanager
        def killed() -> Iterator[None]:
            servers[-1].kill()
            servers[-1].wait()
            try:
                yield
            finally:
                start(urlsplit(url).port)

        try:
            url = start(0)
            yield Lab(url, token, root, killed)
        finally:
            servers[-1].terminate()
            servers[-1].wait()


def _wait_for_url(server: subprocess.Popen, runtime: Path) -> str:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        for path in runtime.glob(f"jpserver-{server.pid}.json"):
            if (text := path.read_text()).endswith("}"):
                return json.loads(text)["url"]
        time.sleep(0.1)
    raise RuntimeError("Jupyter did not start")


@contextmanager
def chromium() -> Iterator[Browser]:
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        names = (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
        paths = map(shutil.which, filter(None, (*names, playwright.chromium.executable_path)))
        if not (path := next(filter(None, paths), None)):
            raise NoChromium("Chromium is not installed; install it, or set CHROMIUM to its path")
        yield playwright.chromium.launch(executable_path=path)
