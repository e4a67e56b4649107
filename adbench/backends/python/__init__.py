"""What the runtimes that live in Python share: a source writer, the clock, export and native code."""
