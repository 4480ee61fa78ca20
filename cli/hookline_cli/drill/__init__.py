"""`hookline drill`: crash a cluster of its own under load, and audit what became of each event."""
