"""What lies behind a mount: a folder of the environment, a local disk or a remote store."""
