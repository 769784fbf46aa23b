"""A few weighted rows that stand for many."""

from riesz.quadrature.compression.compress import Coreset, compress

__all__ = ["Coreset", "compress"]
