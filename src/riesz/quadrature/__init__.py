"""Integrals: the adaptive method, the plain rules, and rules as objects."""
