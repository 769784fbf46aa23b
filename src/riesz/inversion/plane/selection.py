"""The kernels and the noise level that a plane's data support."""

from functools import partial

import numpy as np

from riesz.gaussian.grid_search import NEGLIGIBLE_EVIDENCE, best_of, hill_climb
from riesz.gaussian.mixture import Candidate, Mixture
from riesz.gaussian.request import Request
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.inversion.plane.covariance import Covariance
from riesz.inversion.plane.learning import learn
from riesz.inversion.plane.measurements import Measurements
from riesz.inversion.plane.posterior import Prior, Selection
from riesz.inversion.problem import Options
from riesz.inversion.roots import LENGTHS
from riesz.inversion.uncertainty import representatives
from riesz.kernels import Kernel, Matern

# The orders of the Matérn kernels.
ORDERS = (0.5, 1.5, 3.5, np.inf)
# A plane's grid is coarser than a line's, and its narrower range of length scales suits that.
SCALES = LENGTHS[2:-1]
# The evidence is sampled this many times more finely than the rules' levels are.
FINER = 4


def select(rows: Measurements, options: Options, coarser: Selection | None) -> Selection:
    """Compare kernels by their exact evidence where that is cheap, and otherwise learn one."""
    given = options.kernel and Covariance.of(options.kernel, rows.grid)
    if not (rows.direct_under(given) if given else rows.table or rows.few):
        return learn(rows, given or None, options, coarser)
    if options.kernel:
        mixture = Mixture([candidate(rows, options.kernel)])
    else:
        mixture = Mixture(_search(rows, ORDERS[:1] if options.nonnegative else ORDERS))
    fit = SpectralPosterior(mixture.best.spectrum, Request())
    best = _prior(mixture.best, fit)
    values = rows.function(best.covariance, fit.coefficients, fit.free_coefficients)
    dimension = fit.effective_dimension[0] + best.covariance.null.shape[1]
    sample = [(_prior(c.candidate, c.posterior), share) for c, share in representatives(mixture, 0)]
    return Selection(best, sample, fit.evidence.sigma[0], values, dimension)


def candidate(rows: Measurements, kernel: Kernel) -> Candidate[Prior]:
    covariance = Covariance.of(kernel, rows.grid)
    return Candidate.of(Prior(kernel, covariance, 1.0), rows.spectrum(covariance), finer=FINER)


def _search(rows: Measurements, orders: tuple[float, ...]) -> list[Candidate[Prior]]:
    """Climb in the length scale, for ever smoother kernels while those are not clearly worse."""
    spans = np.array([axis.span for axis in rows.grid.axes])
    found: list[Candidate[Prior]] = []
    floor, start = -np.inf, len(SCALES) // 2
    for nu in orders:
        kernels = [Matern(nu, spans * length) for length in SCALES]
        tried = hill_climb(partial(candidate, rows), kernels, start)
        found += tried.values()
        best, score = best_of(tried)
        if score < floor:
            break
        # A smoother kernel has a shorter length scale for the same f.
        floor, start = max(floor, score - NEGLIGIBLE_EVIDENCE), max(best - 1, 0)
    return found


def _prior(candidate: Candidate[Prior], fit: SpectralPosterior) -> Prior:
    """The amplitude is σ²/(nλ)."""
    level, sigma, _ = fit.evidence
    return candidate.prior._replace(amplitude=sigma[0] ** 2 / (level[0] * fit.spectrum.count))
