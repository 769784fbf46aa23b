"""Kernels and measurements as matrices, products and low-rank factors."""
