"""Folders, build files, incremental builds and binaries."""
