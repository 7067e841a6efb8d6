"""What clang knows about a source. No other package reads its trees."""
