"""Inversion on a plane, from products with the operator and with a prior along each axis."""
