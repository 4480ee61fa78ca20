"""How a process learns that there is work, without waiting for its next poll."""
