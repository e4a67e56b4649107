"""The ways in which Julia is set up. Each has its own stamp, and its own workers."""

STANDARD = "julia"
NAN_SAFE = "forwarddiff:nansafe"
# What each opt-in backend adds to the standard packages. Its own library comes last.
RIVAL_PACKAGES = {
    "mooncake": ("DifferentiationInterface", "Mooncake"),
    "zygote": ("ChainRulesCore", "DifferentiationInterface", "Zygote"),
}

OWN_JULIA = ("PYTHON_JULIACALL_EXE", "PYTHON_JULIACALL_PROJECT")
INSTALL_JULIA = (
    "Install Julia 1.10 to 1.12 (https://julialang.org/install) and put it on PATH, or connect to the "
    f"network so that adbench can fetch it, or set {' and '.join(OWN_JULIA)} to your own."
)
