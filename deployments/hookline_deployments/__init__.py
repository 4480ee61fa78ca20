"""Environments and their versions, deployments, senders and routing."""
