"""PyTorch code as a program, from the ATen operations that it runs. Only `options` runs outside a worker."""
