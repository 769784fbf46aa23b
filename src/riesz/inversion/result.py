"""The function that `invert` recovers, and what can be read from it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from riesz.checks import Array, as_confidence
from riesz.errors import InputError
from riesz.inversion import report
from riesz.inversion.data import Data
from riesz.inversion.extent import HINT, VAGUE, shown_up_to
from riesz.inversion.functionals import Weight, integrating, reading
from riesz.inversion.joint import Joint
from riesz.inversion.noise.account import Account
from riesz.inversion.noise.learned import Solved
from riesz.inversion.peaks.reading import PeakReader
from riesz.inversion.problem import Options, unit_of
from riesz.inversion.routes import solve
from riesz.inversion.sets import as_places
from riesz.inversion.solution import Solution
from riesz.inversion.uncertainty import ZERO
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

    With many curves, each array has a last axis of curves. With a list of sets of data, whatever
    describes the data is a list too.

    Attributes
    ----------
    operator, grid
        The operator with any fitted parameters in place (the first curve's), and the nodes of f.
    kernel, regularization, effective_dimension
        The most probable kernel, its λ, and the number of values that the data determine.
    noise, baseline, phase
        The size of the noise, the baseline's coefficients, and the phase in radians. The last two
        are None where they were not fitted.
    """

    def __init__(self, data: Data, options: Options, solved: Solved) -> None:
        self._data, self._options, self.confidence = data, options, options.confidence
        solutions = solved.fits
        self._solved, self._solutions = solved, solutions
        numbers = np.concatenate([fit.curves for fit in solutions])
        self._columns = np.argsort(numbers)[np.count_nonzero(numbers < 0) :]
        self._scale = np.sqrt(data.scale) if options.squared else data.scale
        self.operator, self.kernel = solutions[0].operator, solutions[0].kernel
        self.grid = max((fit.grid for fit in solutions), key=lambda grid: grid.size)
        self.regularization = self._each(lambda fit: fit.regularization)
        self.effective_dimension = self._each(lambda fit: fit.effective_dimension)
        typical = np.array([[each.typical for each in curve] for curve in solved.accounts]).T
        self.noise = self._of_sets(
            self._shaped(size) if each.noise.given is None else each.noise.given
            for each, size in zip(data.sets, typical, strict=True)
        )
        baseline = data.offset + self._joined(lambda fit: fit.baseline) * data.scale
        widths = [each.columns(data.forward.named({})).shape[1] for each in data.sets]
        own = np.split(baseline, np.cumsum(widths)[:-1])
        self.baseline = self._of_sets(self._shaped(each) if len(each) else None for each in own)
        phases = (each.phase for each in data.sets)
        self.phase = self._of_sets(None if each is None else self._shaped(each) for each in phases)

    def __call__(self, t: Any) -> Any:
        """Return f at any points of the domain."""
        points, shape = self.grid.as_points(t)
        return self._each(lambda fit: fit.at(reading(fit, points)), self._scale, shape)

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
        """Return ∫ w f / ∫ f. Without w it is the mean of t.

        On a logarithmic domain, mass too small to be seen can make that mean of f ≥ 0 vague. It is
        then taken up to ten times the end of the last peak, unless the data show mass beyond that.
        A given w always covers the domain.
        """
        if w in (None, np.log) and self.operator.dim == 2:
            raise InputError(
                "On a plane t has two coordinates, so a mean needs a w that picks one, such as "
                "s.mean(lambda t: np.log(t[:, 0]))."
            )

        rows = self._joined(partial(self._ratio, np.asarray if w is None else w, None))
        vague = rows[2] > rows[1] + VAGUE * rows[0]
        if w is None and self.operator.log and self._options.nonnegative and vague.any():
            nodes, peaks = self.grid.nodes, self.peaks if self._data.many else [self.peaks]
            table = self(nodes).reshape(len(nodes), -1)
            top = max(
                shown_up_to(nodes, table[:, curve], [peak.position for peak in peaks[curve]])
                for curve in np.flatnonzero(vague)
            )
            shown = self._joined(partial(self._ratio, lambda t: t * (t < top), lambda t: t < top))
            beyond = self._joined(partial(_least_share_above, top))
            rows = np.where(vague & (beyond <= ZERO), shown, rows)
        return self._quantity(rows)

    def log_mean(self) -> Quantity:
        """Return the geometric mean of t, exp(mean(np.log))."""
        estimate, interval = self.mean(np.log)
        with np.errstate(over="ignore"):
            return self._quantity(np.exp([estimate, *interval]).reshape(3, -1))

    @cached_property
    @serial_blas()
    def peaks(self) -> list[Any]:
        """Each `Peak` that the data support. With many curves, one such list for each."""
        found: list[Any] = [None] * len(self._scale)
        for fit in self._solutions:
            weights, table = integrating(fit, None), fit.at(reading(fit, fit.grid.nodes))
            for column in np.flatnonzero(fit.curves >= 0).tolist():
                f, scale = table[:, column], self._scale[fit.curves[column]]
                reader = PeakReader(fit, column, f, weights, scale, self.confidence)
                found[fit.curves[column]] = reader.peaks()
        return found if self._data.many else found[0]

    @cached_property
    @serial_blas()
    def parameters(self) -> dict[str, Quantity]:
        """Each parameter that was fitted, with its interval."""

        def read(name: str, fit: Solution) -> Array:
            return np.c_[[fit.parameters[name], *fit.limits[name](self.confidence)]]

        names = self._solutions[0].limits
        return {name: self._quantity(self._joined(partial(read, name))) for name in names}

    @serial_blas()
    def predict(self, x: Any) -> Any:
        """Return the model's data at x, baseline included. A fitted phase is left out."""
        data, operator, count = self._data, self.operator, len(self._data.sets)
        if data.listed and (not hasattr(x, "__len__") or len(x) != count):
            raise InputError(f"There are {count} sets of data, so x must be a list of {count}.")
        parts = operator.parts if isinstance(operator, Joint) else [operator]
        asked = [np.reshape(at, 1) if np.isscalar(at) else at for at in (x if data.listed else [x])]
        places, shapes = zip(*map(as_places, parts, asked), strict=True)
        x = Joint.places(places) if count > 1 else places[0]

        def model(fit: Solution) -> Array:
            image = fit.operator.apply(x, fit.grid, fit.values) ** data.forward.power
            return image + data.forward.columns(fit.parameters, places) @ fit.baseline

        y = data.unscaled(self._joined(model), data.forward.columns({}, places))
        own = np.split(y, np.cumsum([len(at) for at in places])[:-1])
        each = zip(own, data.forward.units, shapes, strict=True)
        return self._of_sets(self._shaped(y * unit, shape) for y, unit, shape in each)

    @cached_property
    def residuals(self) -> Any:
        """y less the fit, after any fitted phase is removed from y."""
        data = self._data
        fitted = data.unscaled(self._fitted)
        return self._of_sets(
            (each.y - unit * fitted[rows])[each.families.positions].reshape(each.shape)
            for each, rows, unit in zip(data.sets, data.rows, data.forward.units, strict=True)
        )

    @cached_property
    def noise_model(self) -> Any:
        """The noise in words. With many curves, a list of such descriptions."""
        return self._of_noise(lambda account: account.description)

    @cached_property
    def outliers(self) -> Any:
        """The numbers of the rows that were discounted. With many curves, a list for each."""
        return self._of_noise(lambda account: account.outliers.tolist())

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
        return report.message(self._data, self._solved, self._faults)

    def plot(
        self, ax: Any = None, *, labels: Mapping[str, str] | None = None, names: Sequence[str] = ()
    ) -> Any:
        """Draw f with its band, beside the data and the fit. Returns Matplotlib's axes.

        `labels` renames any of the axes "x", "y", "t" and "f", or on a plane "t1" and "t2".
        `names` are those of the curves of a stack.
        """
        from riesz.inversion.figure import Measured, draw

        data = self._data
        sets = np.repeat(np.arange(len(data.sets)), [len(each.x) for each in data.sets])
        units = data.forward.units[sets, None]
        y, fitted = (data.unscaled(each) * units for each in (data.problem.y, self._fitted))
        measured = Measured(
            np.concatenate([each.x for each in data.sets]),
            y,
            fitted,
            np.transpose([np.hstack([own.deviations for own in c]) for c in self._solved.accounts]),
            sets,
            counts=data.stated.kind == "poisson" or self.operator.labels.y == "counts",
        )
        return draw(self, measured, labels or {}, names, ax)

    def __reduce__(self) -> tuple[Any, ...]:
        # The fit is repeatable, and far larger than the data that it comes from.
        return _solved_again, (self._data, self._options)

    def __repr__(self) -> str:
        size = " × ".join(map(str, self.grid.shape))
        noises = self.noise if self._data.listed else [self.noise]
        curves = f"{len(self._scale)} curves of " * self._data.many
        return (
            f"Reconstruction of {curves}{len(self._data.problem.x):,} points through "
            f"{self.operator.name}, on {size} nodes\n"
            f"  kernel          {self.kernel!r}\n"
            f"  regularization  {np.median(self.regularization):.3g}\n"
            f"  noise           {np.median(np.hstack([np.ravel(each) for each in noises])):.3g}\n"
            f"  {self.message}"
        )

    @cached_property
    def _fitted(self) -> Array:
        return self._joined(lambda fit: fit.fitted)

    @cached_property
    def _faults(self) -> list[list[str]]:
        return report.faults(self._data, self._solved, self._options.nonnegative)

    def _ratio(self, w: Weight, base: Weight | None, fit: Solution) -> tuple[Array, ...]:
        below = integrating(fit, base)
        unit = unit_of(below)
        above, below = integrating(fit, w, unit), below / unit
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = above @ fit.values / (below @ fit.values)
        return ratio, *fit.uncertainty.interval(above, below, self.confidence)

    def _of_noise(self, read: Callable[[Account], Any]) -> Any:
        each = (
            [read(own) for own in curves] for curves in zip(*self._solved.accounts, strict=True)
        )
        return self._of_sets(found if self._data.many else found[0] for found in each)

    def _of_sets(self, each: Iterable[Any]) -> Any:
        return list(each) if self._data.listed else next(iter(each))

    def _joined(self, read: Callable[[Solution], Any]) -> Array:
        return np.concatenate([read(fit) for fit in self._solutions], axis=-1)[..., self._columns]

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


def _least_share_above(top: float, fit: Solution) -> Array:
    above, whole = integrating(fit, lambda t: t >= top), integrating(fit, None)
    return fit.uncertainty.interval(above, whole, HINT)[0]


def _solved_again(data: Data, options: Options) -> Reconstruction:
    return Reconstruction(data, options, solve(data, options))
