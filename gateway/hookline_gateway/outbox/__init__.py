"""The ways out. `courier` takes each letter from the outbox to its sender here."""
