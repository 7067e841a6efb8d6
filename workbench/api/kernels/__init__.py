"""Call kernels and programs from Python, on any target."""
