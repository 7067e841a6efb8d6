"""Make Ctrl-C and SIGTERM end a command, whatever it is doing."""

import _thread
import os
import signal
import sys
import time

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 2


def end_on_signals() -> None:
    """Unwind if that is quick, and else just exit: `toolchain.reaper` cleans up after us."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _frame: sys.exit(128 + received))
    sys.unraisablehook = _exit_if_swallowed
    received, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))
    # Not one of `threading`'s: it holds no lock, so it is no reason against forking.
    _thread.start_new_thread(_exit_if_stuck, (received,))


def _exit_if_stuck(received: int) -> None:
    """Python handles no signal during a call into a library."""
    while (number := os.read(received, 1)[0]) not in _ENDINGS:
        pass
    time.sleep(_GRACE_SECONDS)
    os._exit(128 + number)


def _exit_if_swallowed(unraisable: "sys.UnraisableHookArgs") -> None:
    """A finaliser or a callback drops its exceptions, and the command would go on."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        os._exit(128 + signal.SIGINT)
    if isinstance(unraisable.exc_value, SystemExit) and isinstance(unraisable.exc_value.code, int):
        os._exit(unraisable.exc_value.code)
    sys.__unraisablehook__(unraisable)
