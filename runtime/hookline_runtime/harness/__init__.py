"""Command-line coding agents as the back end of a script's `agent()`."""
