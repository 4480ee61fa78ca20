"""Deliveries, firings, sessions and decisions, and the rules among them. No I/O."""
