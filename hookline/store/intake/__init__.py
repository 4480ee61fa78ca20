"""From the stream to the inboxes. `admission` is the one door."""
