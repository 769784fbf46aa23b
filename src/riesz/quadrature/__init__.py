"""Quadrature rules as objects, compression of samples, and quadrature features."""
