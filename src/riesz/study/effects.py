"""How the mean of the output depends on each input."""

import numpy as np

from riesz.checks import Array
from riesz.runtime.threads import serial_blas
from riesz.study.analysis import Analysis

BINS = 32  # enough to draw a curve


@serial_blas()
def main_effects(analysis: Analysis) -> list[tuple[Array, Array]]:
    """For each input, its mean and the emulator's outputs' means over bins of equal probability.

    If the inputs are independent, the expansion's terms in other inputs have a mean of 0 in every
    bin. They are taken out, which removes most of the scatter.
    """
    moments, emulator, measure = analysis.moments, analysis.emulator, analysis.measure
    (U, weights), (degrees, coefficients) = moments.net, moments.expansion
    terms, effects = moments.expansion.terms(analysis.space.in_cube(U)), []
    for axis, column in enumerate(measure.from_unit(U).T):
        components = moments.components
        if measure.marginals:
            others = np.delete(degrees, axis, axis=1).any(1)
            components = components - (coefficients * others) @ terms
        levels = np.arange(1, BINS) / BINS
        edges = np.quantile(column, levels, weights=weights, method="inverted_cdf")
        members = np.searchsorted(edges, column)
        shares = (members == np.unique(members)[:, None]) * weights
        shares /= shares.sum(1, keepdims=True)
        effects.append((shares @ column, emulator.outputs(components @ shares.T)))
    return effects
