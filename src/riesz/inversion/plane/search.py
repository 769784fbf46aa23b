"""The kernels and the noise that a plane's data support."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from riesz.checks import Array
from riesz.gaussian.evidence import log_density, maximise
from riesz.gaussian.levels import whole_range
from riesz.inversion.mixture import CAUTIOUS
from riesz.inversion.plane.gram import Gram
from riesz.inversion.plane.learning import learn
from riesz.inversion.plane.posterior import Account, Belief
from riesz.inversion.plane.prior import Prior
from riesz.inversion.plane.spectrum import decompose, pooled
from riesz.inversion.plane.system import System
from riesz.inversion.problem import Options
from riesz.inversion.search import DROP, best_rung, climb
from riesz.kernels import Kernel, Matern

# The families of Matérn kernels, and their length scales as powers of two in widths of the domain.
ORDERS, POWERS = (0.5, 1.5, 3.5, np.inf), range(-7, 2)
FIRST_RUNG = 4
# This many kernels and λ, at even quantiles of their posterior, stand for all of it in a band.
PICKS = 4
# Data that fix fewer numbers than this cannot rule out a rough f, so one pick is of that family.
FEW_NUMBERS = 100
# The evidence is sampled this many times more finely than the rules' levels are.
FINER = 4


class Candidate(NamedTuple):
    kernel: Kernel
    prior: Prior
    signals: Array  # the variance that the kernel is multiplied by, at each λ
    evidence: Array  # the log evidence there

    @property
    def score(self) -> Array:
        return self.evidence.max(keepdims=True)

    def belief(self, level: int) -> Belief:
        return Belief(self.kernel, self.prior, self.signals[level])


def search(
    system: System, noise: Array | None, options: Options, coarser: Account | None
) -> Account:
    """Compare kernels by their exact evidence where that is cheap, and otherwise learn one."""
    given = options.kernel and Gram(system, Prior.of(options.kernel, system.grid))
    if not (given.cheap if given else system.factors or system.few):
        return learn(system, given or None, noise, options, coarser)
    grams: dict[Kernel, Gram] = {}

    def attempt(kernel: Kernel) -> Candidate:
        gram = grams[kernel] = given or Gram(system, Prior.of(kernel, system.grid))
        return Candidate(kernel, gram.prior, *evidence(gram, noise))

    candidates = [attempt(options.kernel)] if options.kernel else []
    spans = np.array([axis.span for axis in system.grid.axes])
    top, start = -np.inf, FIRST_RUNG
    # Each family is climbed from the roughest on, for as long as smoother is better.
    for nu in () if candidates else ORDERS[: 1 if options.nonnegative else None]:
        ladder: list[Kernel] = [Matern(nu, spans * 2.0**power) for power in POWERS]
        tried = climb(attempt, ladder, start, top - DROP, 0)
        candidates += tried.values()
        start, score = best_rung(tried)
        if score < top - DROP:
            break
        top, start = max(top, score), max(start - 1, 0)
    best = max(candidates, key=lambda candidate: candidate.score[0])
    found = decompose(grams[best.kernel], 0.0, 0)
    level, sigma, _ = maximise(replace(found.spectrum, sigma=noise))
    dimension = found.spectrum.effective_dimension(level)[0] + found.gram.free.rank
    return Account(
        Belief(best.kernel, best.prior, sigma[0] ** 2 / (level[0] * system.count)),
        _picks(candidates, dimension),
        sigma[0],
        found.values(1 / (found.spectrum.eigenvalues[:, None] + level)),
        dimension,
    )


def evidence(gram: Gram, noise: Array | None) -> tuple[Array, Array]:
    """Return the signal's variance and the log evidence at each λ, from pooled eigenvalues."""
    spectrum = decompose(gram, 0.0, 0).spectrum
    levels = whole_range(spectrum)
    t, projections, pools = pooled(spectrum.eigenvalues, spectrum.projections)
    levels = np.geomspace(levels[0], levels[-1], FINER * len(levels))
    ratio = t / levels[:, None]
    energy = 1 / (1 + ratio) @ projections[:, 0] ** 2 + spectrum.leftover + spectrum.rounding
    determinant = np.log1p(ratio) @ np.bincount(pools)
    scores, variance = log_density(spectrum.freedom, energy, determinant, noise)
    return variance / (levels * spectrum.count), scores


def _picks(candidates: list[Candidate], dimension: float) -> list[Belief]:
    roughest = [each for each in candidates if getattr(each.kernel, "nu", None) == ORDERS[0]]
    rough = sorted(roughest, key=lambda each: -each.score[0])[: int(dimension < FEW_NUMBERS)]
    pairs = [(each, level) for each in candidates for level in range(len(each.evidence))]
    edges = np.cumsum(softmax(np.concatenate([each.evidence for each in candidates]) / CAUTIOUS))
    count = PICKS - len(rough)
    picked = [pairs[i] for i in np.searchsorted(edges, (np.arange(count) + 0.5) / count)]
    picked += [(each, int(each.evidence.argmax())) for each in rough]
    return [each.belief(level) for each, level in picked]
