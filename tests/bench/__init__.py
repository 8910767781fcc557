"""The benchmark that `make bench` runs; docs/benchmark.md gives its method."""
