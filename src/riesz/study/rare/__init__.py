"""Small probabilities: a surrogate of the limit state, and sampling where none fits."""
