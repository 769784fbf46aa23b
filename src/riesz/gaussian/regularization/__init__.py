"""From what `regularization=` takes to a value of λ."""
