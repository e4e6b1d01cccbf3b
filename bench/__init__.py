"""ndpool's benchmark. docs/development/benchmarks.md has the method."""
