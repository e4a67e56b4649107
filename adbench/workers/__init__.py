"""Running code in a child process, and sharing the machine's cores and memory between runs."""
