"""Speed, as ratios within one run. See docs/benchmarks.md."""
