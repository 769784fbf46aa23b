"""Runs of a function and what they say of its mean: designs, estimates, error bars and stopping."""
