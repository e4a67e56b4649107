"""From a Python function to a program, by running it on tracers. Knows NumPy, SciPy and pandas."""
