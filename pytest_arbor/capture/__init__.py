"""Writing benchmarks and hold-out tests from recorded calls."""
