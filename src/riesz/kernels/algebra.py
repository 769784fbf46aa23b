"""Where a model that riesz 0.2 pickled looks for its sums, products and multiples of kernels."""

from riesz.kernels.base import Product, Scaled, Sum

__all__ = ["Product", "Scaled", "Sum"]
