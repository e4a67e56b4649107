"""What a worker must know about PyTorch in the user's process. Nothing here imports PyTorch."""

import sys


def options() -> dict[str, str]:
    # The code must meet the default type that it meets in the user's process, or float32 would hide.
    torch = sys.modules.get("torch")
    return {"default_dtype": str(torch.get_default_dtype()).removeprefix("torch.") if torch else "float32"}
