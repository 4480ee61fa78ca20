"""What came from the sources, and what became of it."""
