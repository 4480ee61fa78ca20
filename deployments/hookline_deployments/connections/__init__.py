"""Connections: how they are declared, checked and called."""
