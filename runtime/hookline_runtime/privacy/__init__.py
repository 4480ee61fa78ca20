"""Keeping personal values from those whom the operator's policy does not name."""
