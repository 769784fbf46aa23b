"""Run a formula in compiled loops that fuse the terms, the finish and the sum, on all cores."""

from riesz.engines.numba_engine.drivers import matrix, product

__all__ = ["matrix", "product"]
