"""The class's names and passwords, in `learners.csv`. They are no accounts of the machine."""

import csv
import re
import secrets
from pathlib import Path
from typing import Any

from jupyterhub.auth import Authenticator
from traitlets import default

from workbench.errors import WorkbenchError
from workbench.files import read_source, write_atomically

FILE_NAME = "learners.csv"

_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,31}")
_HEADING = ["name", "password"]


def _separator(text: str) -> str:
    """Spreadsheets write any of three."""
    found = re.search(r"[,;\t]", text)
    return found[0] if found else ","


def read_accounts(folder: Path) -> dict[str, str]:
    """Columns after the second are the teacher's own."""
    path = folder / FILE_NAME
    text, accounts = read_source(path).text, {}
    for number, line in enumerate(csv.reader(text.splitlines(), delimiter=_separator(text)), 1):
        row = [field.strip() for field in line[:2]]
        if not any(row) or [field.lower() for field in row] == _HEADING:
            continue
        if len(row) != 2 or not _NAME.fullmatch(row[0]) or not row[1]:
            raise WorkbenchError(
                f"{path}:{number}: expected NAME,PASSWORD, with a name of lower-case letters, "
                "digits, dots, dashes and underscores"
            )
        accounts[row[0]] = row[1]
    return accounts


def add_accounts(folder: Path, count: int) -> None:
    """Add made-up names until there are `count`. Those that exist keep their passwords."""
    path = folder / FILE_NAME
    accounts = read_accounts(folder) if path.exists() else {}
    names = (f"learner{number:02}" for number in range(1, count + 1))
    new = [name for name in names if name not in accounts][: max(count - len(accounts), 0)]
    if new:
        old = read_source(path).text.rstrip("\r\n") if path.exists() else ",".join(_HEADING)
        rows = (f"{name}{_separator(old)}p{secrets.token_hex(8)}" for name in new)
        write_atomically(path, "\n".join([old, *rows, ""]).encode(), 0o600)


class ClassAuthenticator(Authenticator):  # type: ignore[misc]
    """It reads the file at each sign-in, so a late learner needs no restart."""

    @default("allow_all")
    def _all_who_know_a_password(self) -> bool:
        return True

    async def authenticate(self, handler: Any, data: dict[str, str]) -> str | None:
        name = data.get("username", "").strip().lower()
        known = read_accounts(Path.cwd()).get(name)
        given = data.get("password", "")
        return name if known and secrets.compare_digest(known.encode(), given.encode()) else None
