"""Deployments, and how an event becomes firings. Nothing here needs a database."""
