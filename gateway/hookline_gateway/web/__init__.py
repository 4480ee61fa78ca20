"""What all the HTTP routes share."""
