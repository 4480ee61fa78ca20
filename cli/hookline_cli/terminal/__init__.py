"""How records look on the terminal."""
