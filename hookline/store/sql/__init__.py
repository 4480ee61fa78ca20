"""Connections, transactions and statements, and the reading of stored JSON."""
