"""Run the real compiler's device code on the CPU."""
