"""adbench's own speed and memory targets, each as a ratio within one run. Run `python -m benchmarks`."""
