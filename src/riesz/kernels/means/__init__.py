"""Integrals of a kernel under a measure."""

from riesz.kernels.means.choice import double_mean, kernel_mean

__all__ = ["double_mean", "kernel_mean"]
