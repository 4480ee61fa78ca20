"""Reading an author's files, and saying what is wrong with them."""
