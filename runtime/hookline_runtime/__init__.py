"""Runs sessions: programs decide, and the driver acts for them."""
