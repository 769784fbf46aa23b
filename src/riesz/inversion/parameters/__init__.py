"""Fitting the unknown parameters of an operator together with f."""
