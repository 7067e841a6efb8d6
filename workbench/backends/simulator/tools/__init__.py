"""The `nvcc`, `clang++` and `ld` through which a project's own build makes simulated programs.

A compile leaves the device code, as bitcode, in a section of the object. The link of a program or
a shared library retargets all the bitcode that went into it, and adds the shared runtime.
"""
