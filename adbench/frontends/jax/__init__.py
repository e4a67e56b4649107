"""JAX code as a program, from its jaxpr. Only a worker imports these modules."""
