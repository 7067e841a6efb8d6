"""A launcher that stands for a stricter machine: `restricted.py CALL,CALL... COMMAND...`."""

import ctypes
import os
import struct
import sys

NUMBERS = {"unshare": 272, "mount": 165, "landlock": 444}
LOAD_CALL, JUMP_IF_EQUAL, RETURN, REFUSE, ALLOW = 0x20, 0x15, 0x06, 0x50001, 0x7FFF0000

steps = [(LOAD_CALL, 0, 0, 0)]
for name in sys.argv[1].split(","):
    steps += [(JUMP_IF_EQUAL, 0, 1, NUMBERS[name]), (RETURN, 0, 0, REFUSE)]
steps.append((RETURN, 0, 0, ALLOW))
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == 0  # PR_SET_NO_NEW_PRIVS
assert prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0  # PR_SET_SECCOMP
os.execvp(sys.argv[2], sys.argv[2:])
