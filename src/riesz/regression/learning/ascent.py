"""Stochastic ascent on the evidence of blocks of rows."""

from functools import partial, reduce

import numpy as np

from riesz.checks import Array
from riesz.gaussian import evidence
from riesz.gaussian.hyperparameters import Prior, Values
from riesz.gaussian.stochastic_ascent import MEMORY, StochasticAscent
from riesz.regression.learning.blocks import BLOCK, MOST_WHOLE, draw_blocks
from riesz.regression.learning.family import Family
from riesz.regression.learning.target import STARTS, Targets
from riesz.runtime.devices import to_host
from riesz.runtime.threads import parallel_map

# Degrees of freedom of the Student priors: a few members of a group may stand far out.
TAILS = 4.0
# The steps remember about this many rows, so a larger table gets no more weight against the
# priors. With more, the priors would widen to hold the noise of the steps themselves.
MOST_ROWS_WEIGHED = 4000
# Until the metric has begun to form, after this many steps, neighbours mean nothing, and neither
# does the spread of the parameters.
WARM_UP = 20
# Steps between two looks at all the rows, to find neighbours or to check the error; and between two
# updates of the curvature.
CHECK_EVERY, CURVATURE_EVERY = 10, 3
# The targets are left as they are unless their skew is this many standard errors from none,
# or is this strong. At its limit it has no standard error.
CLEAR_SKEW, STRONG_SKEW = 2.5, 1.0
# A warp is tried against the plain targets on the blocks of this many steps.
TRIAL_STEPS = 4


class Ascent:
    """The parameters of a family on their way to explaining the targets."""

    def __init__(self, family: Family, targets: Targets, rng: np.random.Generator) -> None:
        self.parameters = StochasticAscent(Prior(family.groups | targets.groups, TAILS))
        self.family, self._targets, self._rng = family, targets, rng
        self.whole = len(family) <= MOST_WHOLE
        self._amplitudes: Array | None = None
        self._points: Array | None = None
        if targets.warped:
            self._start_skew()

    def step(self, pace: float) -> None:
        """Take one step, at this share of the full rate."""
        parameters, number = self.parameters, self.parameters.steps
        if not self.whole and number >= WARM_UP and number % CHECK_EVERY == 0:
            self._points = self.family.points(parameters.values)
        blocks = self._blocks(number)
        probing = number % CURVATURE_EVERY == 0
        # Where blocks are sampled, the draws add to a noise that the last steps must be rid of.
        jitter = 1 if self.whole else pace
        tasks = [
            partial(
                self._measure,
                parameters.draw(self._rng, jitter),
                rows,
                probing and rows is blocks[0],
            )
            for rows in blocks
        ]
        amplitudes, gradients, chances = zip(*parallel_map(lambda task: task(), tasks), strict=True)
        self._amplitudes = None if self.whole else reduce(np.add, amplitudes) / len(blocks)
        weight = min(len(self.family), MOST_ROWS_WEIGHED) / len(blocks[0])
        if probing:
            parameters.observe_curvature(weight * chances[0] ** 2)
            if number >= WARM_UP:
                parameters.adapt_widths()
        parameters.step(weight * np.mean(gradients, axis=0), pace, exact=self.whole)

    def held_out(self, values: Values, rows: Array) -> tuple[Array, Array]:
        """The targets of these rows, and their residuals when each is predicted from the others."""
        y = self._targets.at(values, rows)[0]
        return y, self._left_out(values, rows, y)

    def judge_warp(self) -> None:
        """Settle whether the targets are to be fitted through their warp."""
        self._targets.warped = self._targets.warped and self._warp_pays(self.parameters.values)

    def _warp_pays(self, values: Values) -> bool:
        """Whether the targets are clearly skewed, and their means are predicted no worse so.

        Where the noise is large and not normal, the evidence can favour a warp that biases them.
        """
        doubt = np.minimum(CLEAR_SKEW * self.parameters.spreads["skew"], STRONG_SKEW)
        if abs(values["skew"]) <= doubt:
            return False
        warp, plain = self._targets.warp(values), self._targets.y

        def predict(rows: Array) -> Array:
            both = np.hstack([plain[rows], warp(plain[rows])])
            return np.hstack([plain[rows], both - self._left_out(values, rows, both)])

        blocks = [
            rows for step in range(1 if self.whole else TRIAL_STEPS) for rows in self._blocks(step)
        ]
        y, direct, z = np.vstack(parallel_map(predict, blocks)).T
        through = warp.inverse(z + warp.shift_to_mean(y, z, np.ones_like(y)))
        losses = (y - through) ** 2 - (y - direct) ** 2
        return bool(losses.sum() <= np.linalg.norm(losses))

    def _left_out(self, values: Values, rows: Array, y: Array) -> Array:
        posterior = self.family.posterior(values, rows, y)[0]
        whitened, weights = posterior.left_out().residuals, posterior.model.noise.weights
        return to_host(whitened / np.sqrt(weights)[:, None])

    def _blocks(self, step: int) -> list[Array]:
        on_gpu = self.family.xp is not np
        return draw_blocks(len(self.family), step, self._points, self._rng, on_gpu=on_gpu)

    def _start_skew(self) -> None:
        """Choose the warp of the targets before the kernel has adapted itself to a poor one."""
        values, rows = self.parameters.values, self._rng.permutation(len(self.family))[:BLOCK]
        warped = [self._targets.at({"skew": skew}, rows) for skew in STARTS]
        y, stretches = map(np.hstack, zip(*warped, strict=True))
        posterior = self.family.posterior(values, rows, y)[0]
        losses = stretches.sum(axis=0) - posterior.evidence.log_evidence
        losses += (STARTS / self._targets.groups["skew"].width) ** 2 / 2
        self.parameters.move_to({**values, "skew": STARTS[losses.argmin()]})

    def _measure(
        self, values: Values, rows: Array, probing: bool
    ) -> tuple[Array, Array, Array | None]:
        """The updated amplitudes, the gradient and, if probing, a gradient due to chance."""
        y, flatten = self._targets.at(values, rows)[0], self.parameters.prior.flatten
        posterior, pull_back = self.family.posterior(values, rows, y)
        amplitudes = np.maximum(posterior.amplitudes, np.finfo(float).eps)
        if self._amplitudes is not None:
            # Blocks share one, or a flat neighbourhood would pass for a perfectly predictable one.
            amplitudes += MEMORY * (self._amplitudes - amplitudes)
        coefficients, placed = posterior.coefficients, self.family.xp.asarray(amplitudes)
        of_warp = self._targets.gradients(values, rows, to_host(coefficients) / amplitudes)
        slopes = evidence.gradient(coefficients, posterior.influence()[0], placed)
        gradient, chance = flatten(pull_back(slopes) | of_warp[0]), None
        if probing:
            first, second = (posterior.resampled_coefficients(self._rng) for _ in range(2))
            chance = flatten(pull_back(evidence.null_gradient(first, second, placed)) | of_warp[1])
        return amplitudes, gradient, chance
