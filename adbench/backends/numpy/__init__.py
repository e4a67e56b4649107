"""The row for a gradient that the user wrote by hand in NumPy."""
