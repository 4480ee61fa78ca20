"""Connections, transactions and statements, with no knowledge of what is stored."""
