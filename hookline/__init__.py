"""What the gateway, the runtime and the command line share."""
