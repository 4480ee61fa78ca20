"""A request's body as a JSON value."""
