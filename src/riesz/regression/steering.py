"""Choosing the kernel and λ by the errors on new groups or later times.

The evidence rewards a kernel that tells the rows of one group, or of one week, from all others.
That is of no use for another group or the next week.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from riesz.checks import Array
from riesz.regression.inputs import Inputs
from riesz.regression.learning.blocks import MOST_WHOLE
from riesz.regression.learning.climb import CLEARLY_BETTER
from riesz.regression.options import Options
from riesz.regression.rows import Prior, Rows
from riesz.regression.solving.expansion import Expansion
from riesz.regression.trials import Trial, trial_rows
from riesz.runtime.devices import to_host
from riesz.runtime.threads import serial_blas

# The values of λ that are tried rise by this factor.
STRIDE = 4.0


@serial_blas()
def steered(
    options: Options,
    inputs: Inputs,
    rows: Rows,
    priors: list[Prior],
    expansion: Expansion,
    rng: np.random.Generator,
) -> Prior | None:
    """The prior and λ that clearly beat the expansion, which is the fit under the first prior."""
    numbers, unit = trial_rows(rows, MOST_WHOLE, rng), to_host(expansion.scale)
    first = priors[0]._replace(regularization=expansion.regularization)

    def ladder(prior: Prior) -> Iterator[tuple[float, Prior]]:
        trial, least = Trial(options, rows, inputs, prior, numbers, unit), np.inf
        assert prior.regularization is not None
        levels = (prior.regularization * STRIDE**step for step in count())
        if isinstance(listed := options.regularization, tuple):
            levels = (level for level in (prior.regularization, *sorted(listed)))
        for level in levels:
            fit = trial.fit(level * len(rows.y))
            error = _error(rows.y, prior, trial, trial.asked(fit))
            yield error, prior._replace(regularization=level)
            least = min(least, error)
            spent = fit.posterior.effective_dimension.max() < 1
            if not isinstance(listed, tuple) and (spent or error > CLEARLY_BETTER * least):
                return

    found = [pair for prior in (first, *priors[1:]) for pair in ladder(prior)]
    error, best = min(found, key=lambda pair: pair[0])
    return best if error * CLEARLY_BETTER < found[0][0] else None


def _error(y: Array, prior: Prior, trial: Trial, found: list) -> float:
    """The geometric mean over the outputs of the root mean square errors in y."""
    y = y[np.concatenate([errors.rows for errors in found])]
    residuals = np.vstack([errors.residuals for errors in found]) * trial.unit
    errors = (y - prior.warp.inverse(prior.warp(y) - residuals)) / trial.unit
    return float(np.exp(np.log(np.mean(errors**2, axis=0) + 1e-290).mean() / 2))
