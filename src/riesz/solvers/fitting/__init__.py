"""Fitting a given kernel to a table of any size, by whichever solver costs least."""

from riesz.solvers.fitting.choice import SOLVERS
from riesz.solvers.fitting.entry import fit
from riesz.solvers.fitting.expansion import Expansion

__all__ = ["SOLVERS", "Expansion", "fit"]
