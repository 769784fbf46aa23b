"""Recovering a function from indirect, noisy measurements."""
