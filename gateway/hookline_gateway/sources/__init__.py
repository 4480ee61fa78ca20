"""The ways in. An event of any source ends in `intake`."""
