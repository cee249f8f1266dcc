"""The benchmark behind docs/figures.md: `python -m validation_harness.figures --help`."""
