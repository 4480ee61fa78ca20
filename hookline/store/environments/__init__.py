"""What an environment keeps apart from its deliveries and sessions."""
