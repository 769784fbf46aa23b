"""What is told of the noise of each curve."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_erosion

from riesz.checks import Array
from riesz.gaussian.noise.correlation import strongest
from riesz.gaussian.noise.learning import Law, Parts, learn
from riesz.gaussian.noise.residuals import Residuals
from riesz.gaussian.significance import FALSE_ALARMS
from riesz.inversion.noise.layout import Layout
from riesz.inversion.sets import DataSet
from riesz.inversion.thresholds import LEAST_RATIO, significant

# Outliers that a message lists.
ROWS_NAMED = 5
# No filter of an instrument is likely to remember 20 samples, as a correlation above this does.
SLOWEST = 0.95
EVEN = {"poisson": "Poisson", "deviations": "as stated", "covariance": "as stated"}
BY_POWER = {1: ", as its root, like Poisson counts", 2: ", proportional to it"}


@dataclass(frozen=True, eq=False)
class Account:
    """The noise of one curve in one set of data. Arrays are of its real rows, in one column.

    Attributes
    ----------
    unit : float
        What turns the problem's units into the user's.
    covariates : callable
        Returns them by their descriptions.
    remedy : str or None
        Where the residuals may hold what the law was not allowed to, what the user can do.
    """

    data: DataSet
    layout: Layout
    law: Law
    residuals: Residuals
    unit: float
    resolution: Array | float
    covariates: Callable[[], dict[str, Array]]
    remedy: str | None

    @property
    def typical(self) -> float:
        """The root mean square of the deviations, outliers aside."""
        return float(self.unit * np.sqrt(self.residuals.assumed.mean(where=~self.law.outliers)))

    @property
    def deviations(self) -> Array:
        """The standard deviation at each x that was kept, for one part of a complex y."""
        variances = np.broadcast_to(self.law.variances, self.residuals.assumed.shape)
        return self.unit * np.sqrt(variances.reshape(len(self.data.x), -1).mean(axis=1))

    @property
    def outliers(self) -> Array:
        """The user's rows, copies included."""
        return np.flatnonzero(self._wild[self.data.families.positions])

    @property
    def description(self) -> str:
        count, parts = len(self.outliers), list(self._learned())
        if self.data.noise.kind in EVEN or not parts:
            parts.insert(0, EVEN.get(self.data.noise.kind, "white"))
        return "; ".join(parts + [f"{count} outlier" + "s" * (count > 1)] * (count > 0))

    def remarks(self) -> Iterator[str]:
        """Yield what the fit allows for."""
        if self.law.outliers.any():
            yield f"{self._name(self.law)} The fit discounts such rows."
        if learned := " and ".join(self._learned()):
            learned = learned.replace("correlated", "is correlated")
            yield f"The noise {learned}. The fit and its bands allow for that."

    def faults(self, curves: int) -> Iterator[str]:
        """Yield what the residuals show, and the fit does not allow for."""
        rho, size = self.law.correlations.values[0], len(self.law.variances)
        if rho > min(strongest(size / LEAST_RATIO), SLOWEST):
            yield (
                f"The residuals are so strongly correlated ({rho:.2f}) that they may be a misfit "
                "and no noise. Check whether the model lacks a baseline or a wider domain."
            )
        if self.data.x.ndim == 1 and binary_erosion(self._wild[np.argsort(self.data.x)]).any():
            yield (
                "Three or more outliers lie side by side, so they may be a misfit and no noise. "
                "Check whether the model lacks a term or a wider domain."
            )
        if not self.remedy:
            return
        deviations, stated = np.sqrt(self.residuals.assumed), self.data.noise.deviations is not None
        left_out = self.residuals.left_out / deviations * ~self.law.outliers
        scaled = self.residuals._replace(left_out=left_out, assumed=np.ones(left_out.shape))
        covariates, allowed = self.covariates(), Parts()
        step = self.resolution / deviations
        found = learn(
            scaled, list(covariates.values()), (), allowed, None, step, FALSE_ALARMS / curves
        )
        found = found._replace(
            outliers=found.outliers & (abs(left_out) > stated * significant(size))
        )
        if found.outliers.any():
            found = found._replace(variances=found.variances * deviations**2)
            yield f"{self._name(found)} Remove such rows, or {self.remedy}."
        if (number := found.covariate[0]) >= 0:
            ratio = np.sqrt(found.variances.max() / found.variances.min())
            yield (
                f"The noise in the residuals {list(covariates)[number]}, by a factor of "
                f"{ratio:.1f}, so the bands are uneven in quality. Pass noise= with a standard "
                f"deviation for each point, or {self.remedy}."
            )

    @property
    def _wild(self) -> Array:
        return self.law.outliers.reshape(len(self.data.x), -1).max(axis=1)

    def _learned(self) -> Iterator[str]:
        law = self.law
        if (number := law.covariate[0]) >= 0:
            name, covariate = list(self.covariates().items())[number]
            s, deviations = covariate[:, 0], self.unit * np.sqrt(law.variances[:, 0])
            # The power is that between the greatest signal and a quarter of it.
            top, lower = s.argmax(), abs(s - s.max() / 4).argmin()
            with np.errstate(all="ignore"):
                power = 2 * np.log(deviations[top] / deviations[lower]) / np.log(s[top] / s[lower])
            shape = BY_POWER.get(np.rint(power), "") if "signal" in name else ""
            yield f"{name}{shape} (between {deviations.min():.2g} and {deviations.max():.2g})"
        if (number := law.correlations.chain[0]) >= 0:
            gap = list(self.layout.chains)[number]
            yield f"correlated ({law.correlations.values[0]:.2f} {gap})"

    def _name(self, law: Law) -> str:
        sizes = abs(self.residuals.left_out) / np.sqrt(law.variances) * law.outliers
        sizes = sizes.reshape(len(self.data.x), -1).max(axis=1)
        count = int(np.count_nonzero(sizes))
        worst, *others = np.argsort(-sizes)[: min(count, ROWS_NAMED)]
        rows, place = (
            self.data.families.rows,
            ", ".join(f"{v:.6g}" for v in np.ravel(self.data.x[worst])),
        )
        return (
            f"An outlier: row {rows[worst]} (counting from 0; x = {place}) is {sizes[worst]:.0f} "
            "noise levels from the fit."
        ) + f" Of {count} such rows, the next are {rows[others].tolist()}." * (count > 1)
