"""Run a CUDA program and its port, and compare the results."""
