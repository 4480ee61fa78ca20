"""Runs with no server. They are kept in the current folder, and each has a process of its own."""
