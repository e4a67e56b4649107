"""One folder per runtime, and the worker processes that run them."""
