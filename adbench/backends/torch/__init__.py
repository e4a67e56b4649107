"""PyTorch: eager autograd, and `torch.compile` as a variant."""
