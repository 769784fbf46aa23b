"""The coordinates in which a study's surrogates are fitted."""

import numpy as np

from riesz.checks import Array
from riesz.gaussian.tolerances import TINY
from riesz.kernels.polynomials import Polynomials
from riesz.measures import Correlated, Independent, Measure, Normal, Uniform, as_measure
from riesz.points.sobol import sobol
from riesz.study.designs import provenance
from riesz.study.designs.stretch import REACH
from riesz.surrogates.design import Design


class Space:
    """One axis for each input, with the polynomials of its own law as far as the runs allow.

    Dependence between the inputs is left to the points at which a surrogate is then averaged. An
    input whose runs leave its law's range gets a range that holds them, so that all runs are used.

    Attributes
    ----------
    latent : Polynomials
        Those of the measure's own unit cube, which are orthonormal under it.
    reference : (N, d) array
        Points of the measure.
    is_direct : bool
        Whether a point's coordinates follow from its quantiles alone.
    is_bent : bool
        Whether any coordinate is not linear in its input.
    """

    def __init__(self, measure: Measure, X: Array) -> None:
        self.measure, self.latent = measure, Polynomials(measure)
        self._net = sobol(measure.unit_dim, np.random.default_rng(0)).points(
            0, provenance.REFERENCE
        )
        self.reference = measure.from_unit(self._net)
        laws = column_laws(measure)
        axes = list(map(_holding, laws, X.T, self.reference.T))
        own = measure.marginals is not None and axes == laws
        self.polynomials = self.latent if own else Polynomials(as_measure(axes))
        varied = np.ptp(self.reference, axis=0).all()
        self.is_direct = bool(own and varied and not self.latent.need_quantiles)
        self.hermite = Polynomials(Normal(np.zeros(measure.dim), 1))
        # A normal input counts as positive if no run of a design can make it negative.
        least = np.vstack([X, self.reference]).min(0)
        ends = [law.from_normal(np.array([[-REACH]]))[0, 0] for law in axes]
        self._floors = np.where(least > 0, np.minimum(least, ends), 0) / 2
        mapped = np.array([self._mapped(self.reference, log) for log in (False, True)])
        self._means = mapped.mean(1)
        spreads = np.hypot.reduce(mapped - self._means[:, None], axis=1) / np.sqrt(mapped.shape[1])
        self._sizes = np.where(np.ptp(mapped, axis=1) > 0, spreads, np.inf)
        self.is_bent = any(
            normal and not isinstance(law, Normal)
            for law, normal in zip(axes, self.polynomials.normal, strict=True)
        )

    def at_points(self, X: Array) -> Design:
        """These points of the inputs, as a surrogate takes them."""
        return Design(self.polynomials, self.polynomials.coordinates(X))

    def standardised(self, X: Array, *, log: bool) -> Array:
        """The inputs, or the logarithms of the positive ones, with mean 0 and variance 1."""
        key = int(log)
        return np.ascontiguousarray(
            ((self._mapped(X, log) - self._means[key]) / self._sizes[key]).T
        )

    def _mapped(self, X: Array, log: bool) -> Array:
        if not log:
            return X
        return np.where(self._floors > 0, np.log(X.clip(self._floors.clip(TINY))), X)

    def in_cube(self, U: Array) -> Design:
        """The points U in the coordinates of `latent`."""
        # SciPy's quantiles are slow, and only a law's own polynomials need them.
        X = self.measure.from_unit(U) if self.latent.own.any() else U
        return Design(self.latent, self.latent.coordinates(X, U))

    def ranked(self, X: Array) -> Array:
        """For independent inputs, points of the cube that give about X, within the laws' ranges."""
        order = np.argsort(self.reference, axis=0).T
        columns = zip(self._net.T, self.reference.T, order, X.T, strict=True)
        return np.column_stack(
            [u[by][np.searchsorted(known[by][:-1], x)] for u, known, by, x in columns]
        )


def column_laws(measure: Measure) -> list[Measure | None]:
    """The law of each input by itself, where it is known."""
    if measure.marginals is not None:
        return list(measure.marginals)
    if isinstance(measure, Independent):
        return [law for part in measure.parts for law in column_laws(part)]
    return list(measure.laws) if isinstance(measure, Correlated) else [None] * measure.dim


def _holding(law: Measure | None, column: Array, reference: Array) -> Measure:
    """The law if it can have given these values, and else a uniform or normal one that can."""
    if law is not None and _maps_back(law, column[:, None]):
        return law
    both = np.r_[column, reference]
    if law is not None and not Polynomials(law).normal.any():
        return Uniform(both.min(), both.max())
    return Normal(reference.mean(), max(reference.var(), np.mean((column - reference.mean()) ** 2)))


def _maps_back(law: Measure, X: Array) -> bool:
    return bool(law.contains(X).all()) and provenance.quantiles(X, law) is not None
