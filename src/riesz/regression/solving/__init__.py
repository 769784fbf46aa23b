"""Fitting a given kernel to a table of any size, by whichever solver costs least."""

from riesz.regression.solving.choice import SOLVERS
from riesz.regression.solving.entry import fit
from riesz.regression.solving.expansion import Expansion

__all__ = ["SOLVERS", "Expansion", "fit"]
