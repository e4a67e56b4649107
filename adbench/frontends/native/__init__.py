"""What the JAX and PyTorch front ends share: the user's code on its way to a worker, and its lowering."""
