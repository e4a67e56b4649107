"""From a Python function to a program. Knows NumPy and SciPy, and no backend."""
