"""The guarded HTTP client, by which every tool reaches the network."""
