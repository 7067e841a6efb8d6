"""Answers the server's requests, one JSON object a line, until its input closes."""

import contextlib
import gc
import importlib
import json
import os
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError, unknown_name
from workbench.jupyter.editor.request import Refusal, Request
from workbench.toolchain.process import cancelled_by

_GRACE_SECONDS = 3
_AWAITED = ("convert", "preview")
"""Someone who types is waiting for these, so their garbage is collected in the next pause."""
_PAUSE_SECONDS = 1
_MOST_UNCOLLECTED = 1_000_000
"""Objects. A keystroke in a file of 2,000 lines leaves about a tenth of that."""

# Modules are imported on use: a worker that only converts stays small and starts quickly.
ACTIONS = {
    "read": ("documents", "read"),
    "store": ("documents", "store"),
    "merge": ("documents", "merge"),
    "open": ("documents", "open_document"),
    "save": ("documents", "save"),
    "saveCopy": ("documents", "save_copy"),
    "moved": ("documents", "moved"),
    "copied": ("documents", "copied"),
    "convert": ("drafts", "convert"),
    "preview": ("drafts", "preview"),
    "stamps": ("stamps", "stamps"),
    "write": ("ports", "write_port"),
    "compile": ("jobs", "compile_port"),
    "run": ("jobs", "run_port"),
    "verify": ("jobs", "verify_port"),
    "profile": ("profiles", "profile_port"),
    "assembly": ("assembly", "assembly"),
    "convertProject": ("projects", "convert"),
    "saveProject": ("projects", "save"),
    "verifyProject": ("projects", "verify"),
    "report": ("projects", "report"),
    "project": ("sidebar", "project"),
    "machine": ("sidebar", "machine"),
    "course": ("sidebar", "install_course"),
}


def answer(message: dict[str, Any], send: Callable[[dict[str, Any]], None]) -> None:
    def write(output: dict[str, Any]) -> None:
        send({"output": output})

    try:
        if message["action"] not in ACTIONS:
            raise Refusal(404, str(unknown_name("action", message["action"], ACTIONS)))
        request = Request(message["body"], Path(message["root"]), message["allow_hidden"], write)
        module, function = ACTIONS[message["action"]]
        action = getattr(importlib.import_module(f"workbench.jupyter.editor.{module}"), function)
        send({"result": action(request)})
    except (WorkbenchError, OSError) as error:
        send({"status": error.status if isinstance(error, Refusal) else 400, "message": str(error)})
    except Exception as error:
        traceback.print_exc()
        send({"status": 500, "message": f"a fault in the workbench: {error!r}; see Jupyter's log"})


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A stray print must not become a reply.
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    dismissed, sending = threading.Event(), threading.Lock()

    def send(reply: dict[str, Any]) -> None:
        if not dismissed.is_set():
            with sending, contextlib.suppress(BrokenPipeError):
                print(json.dumps(reply), file=replies, flush=True)

    def listen() -> None:
        for line in sys.stdin:
            requests.put(line)
        dismissed.set()
        requests.put("")
        time.sleep(_GRACE_SECONDS)
        os._exit(1)  # The work may be in a call that cannot be interrupted.

    threading.Thread(target=listen, daemon=True).start()

    def next_request() -> str:
        if not gc.isenabled():
            with contextlib.suppress(queue.Empty):
                if gc.get_count()[0] < _MOST_UNCOLLECTED:
                    return requests.get(timeout=_PAUSE_SECONDS)
            gc.enable()
            gc.collect()
        return requests.get()

    with cancelled_by(dismissed):
        while line := next_request():
            message = json.loads(line)
            (gc.disable if message["action"] in _AWAITED else gc.enable)()
            answer(message, send)


if __name__ == "__main__":
    main()
