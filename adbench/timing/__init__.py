"""Sampling calls, and the statistics of the samples."""
