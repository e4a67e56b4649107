"""ForwardDiff and ReverseDiff, in a Julia that runs inside the worker."""
