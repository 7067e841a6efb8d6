"""The editor's routes: `POST <base URL>/workbench/ACTION`, with a JSON object that has a `path`.

The reply is one JSON object a line: any number of `{"output"}`, then `{"result"}` or `{"message"}`.
Workers do all the work, so that no parse or compile can block or crash the server.
"""

import asyncio
import json
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join
from tornado import web
from tornado.iostream import StreamClosedError

from workbench.jupyter.editor.pool import WorkerPool

PROTOCOL = 3
"""Raise it, here and in the extension's protocol.ts, when requests or replies change."""

_CONTENT_TYPE = "application/x-ndjson"


class ActionHandler(APIHandler):
    auth_resource = "workbench"
    _work: asyncio.Task[None] | None = None

    def initialize(self, pools: dict[str, WorkerPool]) -> None:
        self._pools = pools

    @web.authenticated
    @authorized(action="execute")  # type: ignore[untyped-decorator]
    async def post(self, action: str) -> None:
        body: Any = self.get_json_body()
        if not isinstance(body, dict) or not isinstance(body.get("path"), str):
            raise web.HTTPError(400, "the request must be a JSON object with a 'path'")
        if body.get("protocol") != PROTOCOL:
            message = (
                "The workbench has been updated since this page was loaded. Copy any unsaved "
                "text, and reload the page. If this message stays, restart Jupyter."
            )
            await self._send({"status": 426, "message": message})
            await self.finish(set_content_type=_CONTENT_TYPE)
            return
        request = {
            "action": action,
            "body": body,
            "root": self.contents_manager.root_dir,
            "allow_hidden": self.contents_manager.allow_hidden,
        }
        # Conversions keep to their own worker, which remembers the last parse. A keystroke's
        # preview must not wait for that parse.
        pool = self._pools.get(action, self._pools["other"])
        self._work = asyncio.ensure_future(pool.ask(request, self._send))
        try:
            await self._work
        except (asyncio.CancelledError, StreamClosedError):
            return
        await self.finish(set_content_type=_CONTENT_TYPE)

    async def _send(self, reply: dict[str, Any] | bytes) -> None:
        if isinstance(reply, dict):
            self.set_status(reply.pop("status", 200))  # It counts in the first reply only.
            reply = f"{json.dumps(reply)}\n".encode()
        self.set_header("Content-Type", _CONTENT_TYPE)
        self.write(reply)
        await self.flush()

    def on_connection_close(self) -> None:
        """The user has cancelled, or has closed the page."""
        if self._work:
            self._work.cancel()


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: ServerApp) -> None:
    route = url_path_join(server.base_url, "workbench", r"(\w+)")
    pools = {name: WorkerPool() for name in ("preview", "convert", "other")}
    server.web_app.add_handlers(".*$", [(route, ActionHandler, {"pools": pools})])
