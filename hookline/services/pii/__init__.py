"""Finding personal values, and the tokens that stand for them."""
