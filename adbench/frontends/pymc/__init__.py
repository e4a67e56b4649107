"""A PyMC model as a log-density in JAX."""
