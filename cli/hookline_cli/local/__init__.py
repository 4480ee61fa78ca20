"""What a command finds and keeps on this machine."""
