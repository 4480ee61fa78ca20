"""The processes that serve: `up`, `demo` and the members of a cluster."""
