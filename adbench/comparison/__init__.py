"""The one pipeline that the CLI, the Python API and the service call."""
