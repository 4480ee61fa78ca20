"""The `hookline` command, and the wiring of its processes."""
