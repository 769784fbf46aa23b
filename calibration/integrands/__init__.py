"""Integrands with known means, drawn from a seed."""
