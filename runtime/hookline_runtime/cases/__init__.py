"""Playing cases and recorded sessions on the real runtime, with scratch storage."""
