"""However a command ends, nothing that it started goes on."""

import signal
import subprocess
import sys

import psutil
import pytest

ENDINGS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]
# As a compiler under Ninja does, the last of these runs in a process group of its own.
FAMILY = "sleep 600 & timeout 600 sh -c 'echo started; exec sleep 600' & wait"
PRELUDE = f"""
import ctypes, os, sys
from workbench.cli.signals import end_on_signals
from workbench.toolchain import workers
from workbench.toolchain.process import run_process
end_on_signals()
workers.core_count = lambda: 2
def family(_=None):
    run_process(["sh", "-c", {FAMILY!r}], timeout=600, on_output=lambda *_: os.write(1, b"+"))
"""
SCENARIOS = {
    "a program": ("family()", 1),
    "programs of workers": ("list(workers.in_workers(family, [1, 2, 3]))", 2),
    "a long call into a library": (
        "libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(64)\n"
        "libc.pthread_mutex_lock(mutex); os.write(1, b'+'); libc.pthread_mutex_lock(mutex)",
        1,
    ),
    "a callback from a library": (
        "ctypes.CFUNCTYPE(None)(family)(); os.write(1, b'went on')",
        1,
    ),
}


def survivors(processes):
    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(600):
        if not (processes := list(filter(is_alive, processes))):
            break
        psutil.wait_procs(processes, timeout=0.1)
    for process in processes:
        process.kill()
    return processes


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_signal_ends_every_descendant(scenario, ending):
    code, marks = SCENARIOS[scenario]
    command = [sys.executable, "-c", PRELUDE + code]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        assert parent.stdout.read(marks) == b"+" * marks
        descendants = psutil.Process(parent.pid).children(recursive=True)
        parent.send_signal(ending)
        assert parent.wait(60) in (128 + ending, -ending)
        assert not survivors(descendants)
        assert b"went on" not in parent.stdout.read()


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_signal_ends_the_conversion_of_a_folder(tmp_path, write_tree, ending):
    files = {f"{number}.cu": "cudaStream_t s;\n" for number in range(200)}
    write_tree(tmp_path / "app", files)
    command = [sys.executable, "-m", "workbench.cli", "convert", "app", "-o", "port"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as parent:
        parent.stderr.readline()
        parent.send_signal(signal.SIGSTOP)  # So that it cannot finish first.
        descendants = psutil.Process(parent.pid).children(recursive=True)
        parent.send_signal(ending)
        parent.send_signal(signal.SIGCONT)
        assert parent.wait(60) in (128 + ending, -ending)
        assert not survivors(descendants)
        assert b"Traceback" not in parent.stderr.read()


def test_a_crash_is_blamed_on_its_job_alone():
    code = (
        "import os, signal\nfrom workbench.toolchain import workers\n"
        "workers.core_count = lambda: 2\n"
        "def work(n): return os.kill(os.getpid(), signal.SIGKILL) if n in (3, 4) else n * n\n"
        "print([result for _, result in sorted(workers.in_workers(work, range(8)))])"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "[0, 1, 4, None, None, 25, 36, 49]\n"
