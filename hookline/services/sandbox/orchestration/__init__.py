"""The interpreter of a script workflow, which has a process to itself for as long as it is kept."""
