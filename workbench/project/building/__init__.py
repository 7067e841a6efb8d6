"""Build a copy of a project with its own build system, for the simulator."""
