"""What the threads of a block do, worked out from clang's tree.

`walk` runs a function once for all threads, with its calls inlined. It records `events` whose
operands are symbolic `terms`. `threads` turns a term into each thread's value when a rule asks.
"""
