import ctypes
import random
import secrets
import sys

linked, loaded = map(ctypes.CDLL, sys.argv[1:])
assert linked.linked(loaded.loaded(linked.linked(1))) == 27
loaded.loaded(random.randrange(1 << 20) + secrets.randbits(20))
