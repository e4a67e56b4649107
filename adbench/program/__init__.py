"""A small typed graph of array operations, branches and loops. It knows no backend."""
