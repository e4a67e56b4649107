"""A NumPyro model as a log-density in JAX."""
