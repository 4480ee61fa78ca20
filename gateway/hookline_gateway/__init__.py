"""All that faces outward: hooks, the API, decision pages and the outbox."""
