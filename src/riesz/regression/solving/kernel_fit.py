"""A table as a linear model, and what each solver returns for it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from riesz.checks import Array
from riesz.gaussian.kernel_gram import KernelGram
from riesz.gaussian.model import LinearModel
from riesz.gaussian.noise import Noise
from riesz.gaussian.path import Path
from riesz.gaussian.posterior import Posterior
from riesz.gaussian.sites import Sites
from riesz.regression.solving.means import Mean

# Its rows are in random order, its weights have the mean 1, and its y the scale 1.
TableModel: TypeAlias = LinearModel[KernelGram]


def table_model(
    embed: Callable[[Any], Sites], y: Array, noise: Noise, sigma: Array | None = None
) -> TableModel:
    gram = KernelGram(embed, len(y))
    return LinearModel(gram, y, gram.free(), noise, sigma)


@dataclass(frozen=True, eq=False)
class KernelFit:
    """A fitted function, and the residuals that some rows have when each is left out."""

    mean: Mean
    regularization: float
    noise_level: float  # the λ of greatest evidence, which describes the noise
    effective_dimension: float
    path: Path
    held_rows: Array
    held_residuals: Array
    unsolved: float = 0.0

    @classmethod
    def of(cls, model: TableModel, posterior: Posterior, mean: Mean) -> Self:
        rows, whitened = posterior.left_out()
        return cls(
            mean,
            float(posterior.regularization[0]),
            float(posterior.evidence.regularization[0]),
            float(posterior.effective_dimension.mean()),
            posterior.path,
            rows,
            whitened / np.sqrt(model.noise.weights[rows])[:, None],
            posterior.unsolved,
        )
