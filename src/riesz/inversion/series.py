"""What lies in series with an impedance's relaxations: R + iωL + 1/(iωC)."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import nnls

from riesz.checks import Array
from riesz.errors import InputError
from riesz.inversion.thresholds import EXACT, significant

# Relaxations at this many times in each decade fit any spectrum to far below its noise.
PER_DECADE = 10


class Series(NamedTuple):
    """Which terms are fitted beside the resistance. The coefficients are R, L and 1/C."""

    inductance: bool
    capacitance: bool

    @classmethod
    def called_for(cls, frequencies: Array, Z: Array) -> Self:
        """Keep each term without which some curve is fitted significantly worse.

        The test fits relaxations across the measured range, all terms non-negative, with errors in
        proportion to |Z|, as in Boukamp's check of the Kramers–Kronig relations (1995). A tail that
        is slower than that range acts as a capacitor, and so calls for one.
        """
        if frequencies.ndim > 1 or not np.iscomplexobj(Z) or not (frequencies > 0).all():
            raise InputError(
                'baseline="series" is for an impedance: complex y, at frequencies above zero.'
            )
        omega = 2 * np.pi * frequencies
        count = 1 + round(PER_DECADE * np.log10(omega.max() / omega.min()))
        times = np.geomspace(1 / omega.max(), 1 / omega.min(), count)
        terms = np.hstack(
            [cls(True, True).columns(frequencies), 1 / (1 + 1j * np.outer(omega, times))]
        )
        return cls(*np.any([_needed(terms, curve) for curve in Z.T], axis=0).tolist())

    def columns(self, frequencies: Array) -> Array:
        """A term that is left out has a column of zeros, and so a coefficient of zero."""
        s = 2j * np.pi * frequencies
        elastance = 1 / s if self.capacitance else 0 * s
        return np.column_stack([np.ones_like(s), s * self.inductance, elastance])


def _needed(terms: Array, Z: Array) -> list[bool]:
    """For columns 1 and 2, the likelihood ratio test of leaving that one out."""
    sizes = np.maximum(abs(Z), EXACT * abs(Z).max() or 1)
    A, b = (np.concatenate([part.real, part.imag]) for part in (terms / sizes[:, None], Z / sizes))
    A /= np.linalg.norm(A, axis=0)
    weights, misfit = nnls(A, b, maxiter=100 * A.shape[1])
    variance = max(misfit**2 / max(len(b) - np.count_nonzero(weights), 1), EXACT**2)
    without = (
        nnls(np.delete(A, column, axis=1), b, maxiter=100 * A.shape[1])[1] for column in (1, 2)
    )
    return [other**2 - misfit**2 > significant() ** 2 * variance for other in without]
