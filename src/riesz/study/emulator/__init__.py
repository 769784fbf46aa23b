"""What stands in for the model once it has run: a blend of surrogates, and means over it."""
