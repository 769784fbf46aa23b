"""The law of a sum of independent terms, by convolution on a grid. None of it uses riesz."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import fft, special

SCORES = np.linspace(-7, 7, 2**12 + 1)
MASSES = np.diff(special.ndtr(np.r_[-np.inf, (SCORES[1:] + SCORES[:-1]) / 2, np.inf]))
CELLS = 2**15

Survival = Callable[[np.ndarray], np.ndarray]


def survival(terms: Sequence[np.ndarray]) -> Survival:
    """t ↦ P(Σ hⱼ(zⱼ) > t) for standard normal z, given each hⱼ at `SCORES`. It is good to 0.5%."""
    step = sum(np.ptp(term) for term in terms) / (CELLS - 2 * len(terms))
    spectrum = np.ones(CELLS // 2 + 1, complex)
    for term in terms:
        cells, part = np.divmod((term - term.min()) / step, 1)
        cells = cells.astype(int)
        masses = np.bincount(cells, MASSES * (1 - part), CELLS)
        spectrum *= fft.rfft(masses + np.bincount(cells + 1, MASSES * part, CELLS))
    beyond = fft.irfft(spectrum).clip(0)[::-1].cumsum()[::-1]
    edges = sum(term.min() for term in terms) + step * (np.arange(CELLS) - 0.5)
    return lambda t: np.interp(t, edges, beyond)
