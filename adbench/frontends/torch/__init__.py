"""PyTorch code as a program, from the ATen operations that it runs. All but `options` needs a worker."""
