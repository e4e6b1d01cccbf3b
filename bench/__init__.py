"""ndpool's benchmark. docs/benchmark.md has the method."""
