"""Fitting and predicting on tables that stay in parts, on other workers."""

from riesz.regression.distributed.fit import fit_in_parts, is_shared
from riesz.regression.distributed.predict import lazily
from riesz.regression.distributed.table import is_lazy, of_each_part

__all__ = ["fit_in_parts", "is_lazy", "is_shared", "lazily", "of_each_part"]
