"""From the user's code to a program. Each folder reads one library's code, and none knows a backend."""
