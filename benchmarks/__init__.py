"""Measurements of Hookline, run from the repository's root."""
