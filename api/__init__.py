"""The HTTP service. It is installed as `adbench.api`, and only `adbench serve` imports it."""
