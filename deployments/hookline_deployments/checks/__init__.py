"""The problems that no single file shows."""
