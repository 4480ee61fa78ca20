"""What `test` and `rehearse` do, and how they report."""
