"""What talks to the machine or the outside on behalf of both the gateway and the runtime."""
