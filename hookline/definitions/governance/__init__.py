"""What a state may call, read and write."""
