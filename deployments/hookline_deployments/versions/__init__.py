"""From a folder to a published version."""
