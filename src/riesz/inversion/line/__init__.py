"""Inversion on a line, where the rows reduce to few and many kernels can be averaged."""
