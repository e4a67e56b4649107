"""A run's columns, the result that holds them, and how their figures are written."""
