"""The law of the noise that a fit suggests, for each set of data and each curve."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product

import numpy as np

from riesz.checks import Array
from riesz.gaussian.noise.autoregressive import Chain
from riesz.gaussian.noise.learning import Law, Parts, learn, least_variance
from riesz.gaussian.noise.outliers import spikes, threshold
from riesz.gaussian.noise.residuals import LEAST_FREEDOM, Residuals, each_array
from riesz.inversion.data import Data
from riesz.inversion.noise.layout import Layout
from riesz.inversion.noise.rounds import Rounds, Shown
from riesz.inversion.solution import Solution
from riesz.inversion.thresholds import LEAST_RATIO

# Learning needs 300 bytes a row. Above this many, a sample of runs of this length is judged first.
TALL, RUN = 2**17, 2**7


@dataclass(frozen=True, eq=False)
class Proposer:
    """Laws number the `curves` from zero. Unless `adaptive`, only each set's level is learned."""

    data: Data
    curves: Array
    rounds: Rounds
    adaptive: bool

    @property
    def counts(self) -> bool:
        return self.rounds.problem.counts

    def first(self) -> Law:
        """Return what is stated. A count y stands for its mean y + 1 under a flat prior."""
        problem, laws = self.rounds.problem, []
        level = np.ones(problem.curves) if problem.sigma is None else problem.sigma**2
        for number, layout in enumerate(self.rounds.layouts):
            variances = level / problem.noise.weights[layout.rows, None]
            if self.counts:
                step = self.resolutions[number]
                variances = step * (self._signal(problem.y)[layout.rows] + step)
            laws.append(Law.of(variances))
        return _of_sets(laws)

    def next(self, law: Law, shown: Shown, barred: Array) -> Law:
        """Return the law to follow this one, without the `Parts` that are barred."""
        laws, whole, image = [], shown.residuals, self.rounds.problem.split(shown.image)
        for number, layout in enumerate(self.rounds.layouts):
            left_out, leverage, assumed = (each[layout.rows] for each in whole[:3])
            dimension = whole.dimension * leverage.sum(0) / (whole.leverage.sum(0) + 1e-290)
            residuals = Residuals(left_out, leverage, assumed, dimension, law.outliers[layout.rows])
            step = self.resolutions[number]
            known = law.variances[layout.rows] if self.rounds.known else None
            enough = len(left_out) - dimension >= LEAST_FREEDOM
            wild, linked, uneven = self.adaptive & shown.noisy & enough & ~barred
            if self.counts:
                mean = step * self._signal(shown.fitted)[layout.rows]
                known = np.maximum(mean, least_variance(residuals, step))
                # In a run of empty rows the residuals are the fit itself, and so alike.
                linked &= np.median(mean, axis=0) > step**2
            allowed = Parts(wild | residuals.discounted, linked, uneven)
            covariates = list(self.covariates(number, shown).values())
            chains = list(layout.chains.values())
            found = learn(residuals, covariates, chains, allowed, known, step)
            if (drowned := _hides_the_signal(found, chains, image[layout.rows])).any():
                allowed = allowed._replace(outliers=allowed.outliers & ~drowned)
                found = learn(residuals, covariates, chains, allowed, known, step)
            laws.append(_outliers_first(found, residuals, law.covariate[number]))
        proposal = _of_sets(laws)
        unchanged = (~shown.noisy | _is_misfit(proposal, shown)) & (not self.counts)
        return each_array(partial(np.where, unchanged), law, proposal)

    def with_spikes(self, law: Law, shown: Shown, allowed: Array) -> tuple[Law, Shown]:
        """Add the outliers that the fit may have followed: spikes in y, or off a smooth fit."""
        problem, heights = self.rounds.problem, np.zeros(law.variances.shape)
        for layout, step in zip(self.rounds.layouts, self.resolutions, strict=True):
            rows, chains = layout.rows, list(layout.chains.values())[:1]
            for chain, values in product(chains, [shown.smooth, problem.split(problem.y)]):
                found = spikes(values[rows], np.sqrt(law.variances[rows]), chain, step)
                heights[rows] = np.where(found != 0, found, heights[rows])
        # A row that has been discounted must bear out the suspicion by its own residual.
        heights *= allowed & shown.noisy & np.logical_not(shown.residuals.discounted)
        left_out = shown.residuals.left_out
        left_out = np.where(abs(heights) > abs(left_out), heights, left_out)
        shown = shown._replace(residuals=shown.residuals._replace(left_out=left_out))
        return law._replace(outliers=law.outliers | (heights != 0)), shown

    def to_check(self, law: Law, shown: Shown) -> Array:
        """Return the whitened residuals, which checks take to be normal.

        Below one count they are far from that, so seeded normal noise makes up the variance, much
        as in randomised quantile residuals.
        """
        if not self.counts:
            return shown.whitened
        sets = zip(self.rounds.layouts, self.resolutions, strict=True)
        means = np.vstack([law.variances[layout.rows] / step**2 for layout, step in sets])
        own, sigma = np.minimum(means, 1), np.mean(1 / law.variances, axis=0) ** -0.5
        added = np.random.default_rng(self.rounds.options.seed).normal(0, sigma, own.shape)
        return shown.whitened * np.sqrt(own) + added * np.sqrt(1 - own)

    def is_tall_and_white(self, fit: Solution) -> bool:
        """Return whether a very long curve has no wild row, and a sample of it has white noise.

        The runs lie evenly, and in a geometric series from the start, where a decay is strongest.
        """
        problem, size = self.rounds.problem, len(self.rounds.problem.x)
        if size <= TALL or problem.x.ndim > 1 or self.data.stated.kind != "learned":
            return False
        starts = np.append(np.linspace(0, size - RUN, RUN), np.geomspace(1, size - RUN, RUN))
        rows = np.argsort(problem.x)[np.unique(starts.astype(int)[:, None] + np.arange(RUN))]
        layout, fitted = Layout(problem.x[rows], slice(None), problem.parts), fit.fitted[rows]
        errors = problem.split(problem.y[rows] - fitted) / fit.sigma
        residuals = Residuals(errors, 0 * errors, np.ones(errors.shape), 0 * fit.sigma)
        covariates = layout.covariates(fitted - fitted.min(axis=0), None).values()
        law = learn(residuals, list(covariates), list(layout.chains.values())[:1])
        farthest = np.linalg.norm(problem.y - fit.fitted, np.inf, axis=0) / fit.sigma
        return not law.parts.any() and farthest.max() < threshold(problem.y.size * problem.parts)

    def covariates(
        self, number: int, shown: Shown, columns: slice = slice(None)
    ) -> dict[str, Array]:
        rows, image = self.data.rows[number], None
        if self.rounds.problem.free.size:
            image = shown.image[rows, columns] ** self.data.forward.power
        signal = self._signal(shown.fitted, columns)[rows]
        return self.rounds.layouts[number].covariates(signal, image)

    @cached_property
    def resolutions(self) -> list[Array]:
        """For each set, the step between values. Those that never tie may well be continuous."""
        steps = []
        for each, unit in zip(self.data.sets, self.data.forward.units, strict=True):
            gaps = np.diff(np.sort(each.y.real[:, self.curves], axis=0), axis=0)
            least = np.nan_to_num(np.min(gaps, axis=0, where=gaps > 0, initial=np.inf), posinf=0)
            step = 1.0 if self.counts else least * (gaps == 0).any(axis=0)
            steps.append(step / unit / self.data.scale[self.curves])
        return steps

    def _signal(self, y: Array, columns: slice = slice(None)) -> Array:
        """Return some columns with the baseline's offset put back."""
        curves = self.curves[columns]
        offset = self.data.offset[:, curves] / self.data.scale[curves]
        return y[:, columns] + self.rounds.problem.free @ offset


def _of_sets(laws: list[Law]) -> Law:
    return each_array(lambda *own: np.vstack(own), *laws)


def _hides_the_signal(law: Law, chains: list[Chain], image: Array) -> Array:
    """Return the curves with most of their signal in runs of outliers.

    Such rows are a peak whose noise is far above that of an empty background.
    """
    in_runs = np.zeros(law.outliers.shape, dtype=bool)
    for chain in chains:
        in_runs |= law.outliers & law.outliers[chain.previous] & (chain.previous >= 0)[:, None]
    return (in_runs * image**2).sum(axis=0) > (image**2).sum(axis=0) / 2


def _outliers_first(law: Law, residuals: Residuals, covariate: Array) -> Law:
    """Put off a new uneven variance where outliers have made the fit far too smooth.

    The error of such a fit is greatest at its peaks, and would pass for noise that follows them.
    """
    level = law.variances.mean(axis=0)
    early = (law.outliers & ~residuals.discounted).any(axis=0) & (law.covariate >= 0)
    early &= (covariate < 0) & (LEAST_RATIO * level < residuals.assumed.mean(axis=0))
    variances = np.where(early, level, law.variances)
    return law._replace(variances=variances, covariate=np.where(early, -1, law.covariate))


def _is_misfit(law: Law, shown: Shown) -> Array:
    """Return the curves where f ≥ 0 has raised the residuals by more than this law can explain.

    A signed fit takes up noise in as many directions as it has dimensions, and none has more
    variance than the slowest wave in the loudest row.
    """
    residuals, rho = shown.residuals, abs(law.correlations.values).max(axis=0)
    loudest = np.where(law.outliers, residuals.left_out**2, law.variances) / residuals.assumed
    return shown.forced > loudest.max(axis=0) * (1 + rho) / (1 - rho)
