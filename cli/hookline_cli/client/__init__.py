"""Talking to a server, as a user or as a sender."""
