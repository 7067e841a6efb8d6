"""What clang knows about a source. The only door to libclang."""
