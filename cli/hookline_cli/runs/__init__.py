"""Runs with no server. One that is kept lies in the current folder, and has its own process."""
