"""What steps have ordered to be sent."""
