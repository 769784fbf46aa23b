"""The metric surrogate of a warped output, with the joint covariance of its errors.

Runs far in the tails may have huge values, which would spoil a fit to the values themselves. So
evidence chooses a warp of them (Snelson, Rasmussen and Ghahramani, 2004).
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.factorizations.dual_posterior import DualPosterior
from riesz.gaussian.tolerances import ACCURACY
from riesz.kernels.polynomials import Polynomials
from riesz.measures import Normal
from riesz.runtime.threads import slices
from riesz.surrogates import metric
from riesz.surrogates.blend import Blend
from riesz.surrogates.design import Design
from riesz.surrogates.process import CACHED, JITTER, Conditioned

FINEST = slice(-2, None)  # of the kernel's scales


class Warp(NamedTuple):
    """y ↦ asinh((y − centre)/width): a line near the centre, and a logarithm far from it."""

    centre: float
    width: float

    def __call__(self, y: Array | float) -> Array:
        return np.arcsinh((y - self.centre) / self.width)

    def inverse(self, warped: Array) -> Array:
        with np.errstate(over="ignore"):
            return self.centre + self.width * np.sinh(warped)

    def log_jacobian(self, y: Array) -> float:
        """For a fit with a free constant, which takes up one of the values."""
        return (1 - len(y)) * float(np.log(np.hypot(y - self.centre, self.width)).mean())


class Surface:
    """The posterior of the warped output, given the coordinates T and the values y of some runs.

    Attributes
    ----------
    noise : float
        The deviation of a warped value about the smooth function.
    floor : float
        Variances below this are rounding.
    """

    def __init__(self, T: Array, y: Array, warp: Warp, start: metric.Process | None) -> None:
        # Under a normal law the kernel keeps its exact form. The law itself plays no part here.
        design = Design(Polynomials(Normal(np.zeros(len(T)), 1)), T)
        with np.errstate(all="ignore"):
            process = metric.fit(design, warp(y)[None], start).function
        assert isinstance(process, metric.Process)
        assert isinstance(process.kernel, Blend)
        self._blend = process.kernel
        assert isinstance(process.posterior, DualPosterior)
        self.T, self.warp, self.process, self._posterior = T, warp, process, process.posterior
        self._amplitude, self._ridge = float(self._posterior.amplitudes[0]), self._posterior.ridge
        self.noise = float(np.sqrt(self._ridge * self._amplitude))
        self.floor = JITTER * len(y) * self._amplitude
        self.log_evidence = self._posterior.evidence.log_evidence[0] + warp.log_jacobian(y)
        # The covariance of each value with their average.
        self._average = self._kernel(T).mean(1) + self._ridge / len(y)

    def mean(self, T: Array) -> Array:
        return np.concatenate([self._mean(cross) for cross in self._crosses(T)])

    def predict(self, T: Array) -> tuple[Array, Array]:
        """The mean, and the root of the diagonal of `covariance`."""
        means, variances = [], []
        for cross in self._crosses(T):
            rest = cross - self._average[:, None]
            explained = (rest * self._posterior.solve(rest)).sum(0)
            means.append(self._mean(cross))
            variances.append(1 - 2 * cross.mean(0) + self._average.mean() - explained)
        variance = np.concatenate(variances) * self._amplitude
        return np.concatenate(means), np.sqrt(variance.clip(self.floor))

    def covariance(self, T: Array) -> Array:
        """That of f less the average value, less the part of it which the values explain."""
        cross = self._kernel(T)
        rest, shared = cross - self._average[:, None], cross.mean(0)
        prior = self._blend.matrix(T, T) - shared - shared[:, None] + self._average.mean()
        return self._amplitude * (prior - rest.T @ self._posterior.solve(rest))

    @property
    def roughness(self) -> float:
        """The finest scales' share of the slopes' variance, beside all but the widest scale."""
        slopes = self._blend.scales * self._blend.weights
        return float(slopes[FINEST].sum() / slopes[1:].sum())

    def finest(self, T: Array) -> Array:
        """Their part of the mean."""
        whole = self._blend
        part = replace(whole, scales=whole.scales[FINEST], weights=whole.weights[FINEST])
        return self._posterior.coefficients[:, 0] @ part.matrix(self.T, T)

    def likeliest(self, warps: list[Warp], T: Array, y: Array) -> Warp:
        """The warp of these values that has the most evidence under this kernel."""
        rows = np.array([warp(y) for warp in warps])
        fit = Conditioned(self._blend.matrix(T, T), self._ridge, rows)
        jacobians = [warp.log_jacobian(y) for warp in warps]
        return warps[np.argmax(fit.posterior.evidence.log_evidence + jacobians)]

    def _kernel(self, T: Array) -> Array:
        return self._blend.matrix(self.T, T)

    def _mean(self, cross: Array) -> Array:
        return self._posterior.coefficients[:, 0] @ cross + self.process.constants[0]

    def _crosses(self, T: Array) -> Iterator[Array]:
        # A kernel's matrix takes four arrays of this size.
        return (self._kernel(T[:, p]) for p in slices(T.shape[1], CACHED // 4 // self.T.shape[1]))


def learn(T: Array, y: Array, previous: Surface | None, *, afresh: bool) -> Surface:
    """Choose the warp under the previous kernel, and improve that. Also start `afresh` if asked."""
    choices = warps(y)
    # Noise may be standing in for detail that the kernel has not found.
    afresh = afresh or not previous or previous.noise > ACCURACY**2 * previous.warp(y).std()
    last = previous or Surface(T, y, choices[0], None)
    warp, values = last.likeliest([*choices, last.warp], T, y), last.process.learned.values
    starts = [values]
    if last.roughness > 1 / 2:
        # The finest scales may be standing in for noise, whose own gradient is then too slight.
        smooth = {name: 0 * value for name, value in values.items()}
        starts.append(smooth | {"noise": np.array(metric.NOISE_SPREAD)})
    tries: list[tuple[Warp, metric.Process | None]] = (
        [(choices[0], None)] if afresh and previous else []
    )
    tries += [(warp, replace(last.process, learned=metric.Learned(start, 0))) for start in starts]
    found = [] if previous else [last]
    for each in tries:
        # A step of the search may try so short a length that distances lose their digits.
        with suppress(np.linalg.LinAlgError):
            found.append(Surface(T, y, *each))
    if not found:
        return Surface(T, y, warp, replace(last.process, learned=metric.Learned(values, len(y))))
    return max(found, key=lambda surface: surface.log_evidence)


def warps(y: Array) -> list[Warp]:
    """Nearly a line; then logarithms from the median, from either end, and from zero."""
    middle = float(np.median(y))
    distances = np.abs(y - middle)
    # Runs crowd at a limit, so the median distance would shrink to nothing.
    typical = float(np.quantile(distances[distances > 0], 3 / 4))
    found = [Warp(middle, 2**8 * distances.max()), Warp(middle, 4 * typical), Warp(middle, typical)]
    found += [Warp(end, width) for end in (y.min(), y.max()) for width in (typical, typical / 4)]
    if (y > 0).all() or (y < 0).all():
        found.append(Warp(0, np.abs(y).min() / 4))
    return found
