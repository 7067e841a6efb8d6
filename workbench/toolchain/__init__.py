"""Find or install the compilers and headers, build their command lines, cache their results."""
