"""`hookline.yaml`, a file for each of its parts."""
