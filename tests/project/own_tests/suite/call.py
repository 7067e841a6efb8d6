import ctypes
import sys

linked, loaded = map(ctypes.CDLL, sys.argv[1:])
assert linked.linked(loaded.loaded(linked.linked(1))) == 27
