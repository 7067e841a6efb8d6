"""Keep a learner's processes to the learner's own files, with Landlock, which needs no root."""

import contextlib
import ctypes
import os
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

# From <linux/landlock.h> and <linux/prctl.h>.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH, _NO_NEW_PRIVS = 1, 1, 38
_READ_FILE = 1 << 2
_WRITE = 1 << 1 | sum(1 << bit for bit in range(4, 15))
"""Write, remove, make, move and truncate."""
_OLDEST_VERSION = 3

_libc = ctypes.CDLL(None, use_errno=True)


def can_confine() -> bool:
    """True from Linux 6.2, unless Landlock is switched off."""
    return bool(_libc.syscall(_CREATE_RULESET, None, 0, _ASK_VERSION) >= _OLDEST_VERSION)


def confine(writable: Iterable[Path], hidden: Path, readable: Iterable[Path]) -> None:
    """From now on, this process and its children write only below `writable`.

    Of the files below `hidden`, they read only those below `writable` and `readable`.
    """
    handled = struct.pack("Q", _READ_FILE | _WRITE)
    ruleset = _checked(_libc.syscall(_CREATE_RULESET, handled, len(handled), 0))
    for path in (*_all_but(hidden), *readable):
        _allow(ruleset, path, _READ_FILE)
    for path in writable:
        _allow(ruleset, path, _READ_FILE | _WRITE)
    _checked(_libc.prctl(_NO_NEW_PRIVS, 1, 0, 0, 0))
    _checked(_libc.syscall(_RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)


def _all_but(hidden: Path) -> Iterator[Path]:
    """Landlock can only allow, so this names all that lies beside the way to `hidden`."""
    way = {hidden, *hidden.parents}
    for folder in hidden.parents:
        with contextlib.suppress(PermissionError):
            yield from (p for p in folder.iterdir() if p not in way and not p.is_symlink())


def _allow(ruleset: int, path: Path, access: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        descriptor = os.open(path, os.O_PATH)
        # It refuses what is no ordinary file, such as a namespace, which then stays closed.
        _libc.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", access, descriptor), 0)
        os.close(descriptor)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), "cannot apply Landlock's rules")
    return result
