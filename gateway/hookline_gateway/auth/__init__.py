"""Knowing who a browser's person is, and slowing those who guess."""
