"""Cases: their files, how they are found, and what comes of them. The runtime plays them."""
