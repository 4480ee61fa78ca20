"""Who may act, and who did."""
