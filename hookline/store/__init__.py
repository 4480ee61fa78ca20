"""Tables, queries, group commit and the stream. The gateway and the runtime meet here."""
