"""Estimates that fit a model to the values and integrate the model, one to a file."""

from riesz.quadrature.integration.estimates import kernel, product, ridge
from riesz.quadrature.integration.estimates.base import Contestant

# In the order in which they are tried: the cheapest first.
CONTESTANTS: tuple[Contestant, ...] = (ridge.CONTESTANT, product.CONTESTANT, kernel.CONTESTANT)
