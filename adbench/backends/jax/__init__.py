"""JAX: compiled ahead of time, in reverse mode or, as a variant, in forward mode."""
