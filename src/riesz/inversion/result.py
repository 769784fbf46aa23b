"""The function that `invert` recovers, and what can be read from it."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from riesz.checks import Array, as_confidence
from riesz.errors import InputError
from riesz.inversion import report
from riesz.inversion.data import Data, as_places
from riesz.inversion.functionals import Weight, integrating, reading
from riesz.inversion.peaks import Peak, find_peaks
from riesz.inversion.problem import Options, unit_of
from riesz.inversion.routes import solve
from riesz.inversion.solution import Solution
from riesz.runtime.threads import serial_blas


class Quantity(NamedTuple):
    """A number read from f, and its interval. Each is an array where there are many curves."""

    estimate: Any
    interval: tuple[Any, Any]

    def __str__(self) -> str:
        if np.ndim(self.estimate):
            return repr(self)
        return f"{self.estimate:.5g} ({self.interval[0]:.5g} to {self.interval[1]:.5g})"

    def __float__(self) -> float:
        return float(self.estimate)


class Reconstruction:
    """A recovered function: call it for values, and read bands, integrals and peaks from it.

    With many curves, each array has a last axis of curves.

    Attributes
    ----------
    operator, grid
        The operator with any fitted factor in place (the first curve's), and the nodes of f.
    kernel, regularization, effective_dimension
        The most probable kernel, its λ, and the number of values that the data determine.
    noise, baseline, phase
        The noise level, the baseline's coefficients, and the phase in radians. The last two are
        None where they were not fitted.
    """

    def __init__(self, data: Data, options: Options, solutions: list[Solution]) -> None:
        self._data, self._options, self.confidence = data, options, options.confidence
        self._solutions = solutions
        self._scale = np.sqrt(data.scale) if options.squared else data.scale
        self.operator, self.kernel = solutions[0].operator, solutions[0].kernel
        self.grid = max((fit.grid for fit in solutions), key=lambda grid: grid.size)
        self.regularization = self._each(lambda fit: fit.regularization)
        self.effective_dimension = self._each(lambda fit: fit.effective_dimension)
        self.noise: Any = data.unequal_noise
        if self.noise is None:
            self.noise = self._each(lambda fit: fit.sigma, data.scale)
        baseline = data.offset + self._joined(lambda fit: fit.baseline) * data.scale
        self.baseline = self._shaped(baseline) if len(baseline) else None
        self.phase = None if data.phase is None else self._shaped(data.phase)

    def __call__(self, t: Any) -> Any:
        """Return f at any points of the domain."""
        points, shape = self.grid.as_points(t)
        return self._each(lambda fit: reading(fit, points) @ fit.values, self._scale, shape)

    @serial_blas()
    def band(self, t: Any, confidence: float | None = None) -> tuple[Any, Any]:
        """Return (low, high), which hold f at each point with the stated confidence."""
        points, shape = self.grid.as_points(t)
        level = self.confidence if confidence is None else as_confidence(confidence)
        ends = self._joined(lambda fit: fit.uncertainty.band(reading(fit, points), level))
        low, high = (self._shaped(end * self._scale, shape) for end in ends)
        return low, high

    @serial_blas()
    def integral(self, w: Weight | None = None) -> Quantity:
        """Return ∫ w f, or ∫ f. On a logarithmic operator the integral is over ln t."""

        def read(fit: Solution) -> tuple[Array, ...]:
            weights = integrating(fit, w)
            return weights @ fit.values, *fit.uncertainty.interval(weights, None, self.confidence)

        return self._quantity(self._joined(read) * self._scale)

    @serial_blas()
    def mean(self, w: Weight | None = None) -> Quantity:
        """Return ∫ w f / ∫ f. Without w it is the mean of t."""
        if w in (None, np.log) and self.operator.dim == 2:
            raise InputError(
                "On a plane t has two coordinates, so a mean needs a w that picks one, such as "
                "s.mean(lambda t: np.log(t[:, 0]))."
            )

        def read(fit: Solution) -> tuple[Array, ...]:
            below = integrating(fit, None)
            unit = unit_of(below)
            above, below = integrating(fit, np.asarray if w is None else w, unit), below / unit
            with np.errstate(divide="ignore", invalid="ignore"):
                ratio = above @ fit.values / (below @ fit.values)
            return ratio, *fit.uncertainty.interval(above, below, self.confidence)

        return self._quantity(self._joined(read))

    def log_mean(self) -> Quantity:
        """Return the geometric mean of t, exp(mean(np.log))."""
        estimate, interval = self.mean(np.log)
        with np.errstate(over="ignore"):
            return self._quantity(np.exp([estimate, *interval]).reshape(3, -1))

    @cached_property
    def peaks(self) -> list[Any]:
        """The position, area and height of each peak. With many curves, one such list for each."""
        found = []
        for (fit, column), scale in zip(report.curves(self._solutions), self._scale, strict=True):
            values = fit.values[:, column] * fit.operator.support(fit.grid.nodes)
            strength = partial(fit.strength, column)
            margin, places = fit.upper_margin[:, column], fit.effective_dimension[column]
            peaks = find_peaks(fit.grid, values, margin, strength, places)
            found.append([Peak(at, float(a * scale), float(h * scale)) for at, a, h in peaks])
        return found if self._data.many else found[0]

    @serial_blas()
    def predict(self, x: Any) -> Array:
        """Return the model's data at x, baseline included. A fitted phase is left out."""
        x, shape = as_places(self.operator, np.reshape(x, 1) if np.isscalar(x) else x)
        columns = self._data.baseline(x)

        def model(fit: Solution) -> Array:
            return self._model(fit, fit.operator.apply(x, fit.grid, fit.values), columns)

        return self._shaped(self._unscaled(self._joined(model), columns), shape)

    @cached_property
    def residuals(self) -> Array:
        """y less the fit, after any fitted phase is removed from y."""
        residuals = (self._data.problem.y - self._fitted) * self._data.scale
        return residuals[self._data.positions].reshape(self._data.shape)

    @property
    def path(self) -> Any:
        """The scores by which λ was chosen, for the most probable kernel."""
        return self._solutions[0].path()

    @property
    def converged(self) -> bool:
        """Whether the checks of the residuals and of the domain's edges found nothing."""
        return not any(self._faults)

    @cached_property
    def message(self) -> str:
        """What the checks found, with the remedy for each fault."""
        return report.message(self._data, self._solutions, self._faults)

    def plot(self, ax: Any = None) -> Any:
        """Draw f with its band, beside the data and the fit. Returns Matplotlib's axes."""
        from riesz.inversion.figure import draw

        problem = self._data.problem
        y, fitted = (self._unscaled(each, problem.free) for each in (problem.y, self._fitted))
        return draw(self, problem.x, y, fitted, ax)

    def __reduce__(self) -> tuple[Any, ...]:
        # The fit is repeatable, and far larger than the data that it comes from.
        return _solved_again, (self._data, self._options)

    def __repr__(self) -> str:
        size = " × ".join(map(str, self.grid.shape))
        curves = f"{len(self._scale)} curves of " * self._data.many
        return (
            f"Reconstruction of {curves}{len(self._data.problem.x):,} points through "
            f"{self.operator.name}, on {size} nodes\n"
            f"  kernel          {self.kernel!r}\n"
            f"  regularization  {np.median(self.regularization):.3g}\n"
            f"  noise           {np.median(self.noise):.3g}\n"
            f"  {self.message}"
        )

    @cached_property
    def _fitted(self) -> Array:
        return self._joined(lambda fit: self._model(fit, fit.image, self._data.problem.free))

    @cached_property
    def _faults(self) -> list[list[str]]:
        return report.faults(self._data, self._solutions, self._fitted, self._options.nonnegative)

    def _model(self, fit: Solution, image: Array, columns: Array) -> Array:
        return (image**2 if self._options.squared else image) + columns @ fit.baseline

    def _unscaled(self, y: Array, columns: Array) -> Array:
        return y * self._data.scale + columns @ self._data.offset

    def _joined(self, read: Callable[[Solution], Any]) -> Array:
        return np.concatenate([read(fit) for fit in self._solutions], axis=-1)

    def _each(self, read: Callable[[Solution], Array], scale: Any = 1.0, shape: Any = None) -> Any:
        return self._shaped(self._joined(read) * scale, shape)

    def _shaped(self, values: Array, shape: Any = None) -> Any:
        """Give values with a last axis of curves the shape that the user expects."""
        shape = values.shape[:-1] if shape is None else shape
        values = values.reshape(*shape, values.shape[-1])
        return values if self._data.many else values[..., 0] if shape else values.item()

    def _quantity(self, rows: Array) -> Quantity:
        estimate, low, high = map(self._shaped, rows)
        return Quantity(estimate, (low, high))


def _solved_again(data: Data, options: Options) -> Reconstruction:
    return Reconstruction(data, options, solve(data, options))
