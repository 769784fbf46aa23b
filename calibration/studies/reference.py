"""The deviation, 99% quantile and Sobol' indices of a cheap function, from a million calls.

The function itself takes the emulator's place in the study's integration. That is unbiased whatever
its control variate does, and its scrambles give each value's uncertainty. The values are kept in
the temporary folder, since they take seconds.
"""

import hashlib
import json
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline

from calibration.integrands.integrand import Integrand
from riesz.measures import as_measure
from riesz.study.emulator import moments, nets
from riesz.study.emulator.space import Space
from riesz.study.questions.levels import ELITE, Tally

LEVEL = 0.99
KEPT = Path(tempfile.gettempdir()) / "riesz-references"
SIZES = {"FITTED": 2**14, "INTEGRATED": 2**17, "MOST_FROZEN": 2**17}
FOCUSED = 2**19


class Known(NamedTuple):
    """A value, and the half-width of its own 95% interval."""

    value: np.ndarray
    doubt: np.ndarray

    def nearest(self, estimate):
        """Of the values that the truth may have, the nearest counts."""
        return np.clip(estimate, self.value - self.doubt, self.value + self.doubt)


class Exact:
    """The function, with what `Moments` asks of an emulator."""

    component_errors = np.zeros(1)

    def __init__(self, model: Integrand) -> None:
        measure = as_measure(model.inputs)
        self.model, self.space = model, Space(measure, np.empty((0, measure.dim)))
        self.centre, self.loadings = np.array([model.truth]), np.array([[model.scale]])
        self._quantiles = list(map(_quantile, model.inputs))

    def points(self, U):
        return np.column_stack([ppf(u) for ppf, u in zip(self._quantiles, U.T, strict=True)])

    def components(self, U):
        parts = np.array_split(U, 1 + len(U) // 2**12)
        values = np.concatenate([self.model.f(self.points(part)) for part in parts])
        return (values[None] - self.model.truth) / self.model.scale

    def doubts(self, U):
        return np.zeros((1, 1, len(U)))


def reference(model: Integrand) -> dict[str, Known]:
    """By the names "deviation", "quantile", "first" and "total"."""
    probes = model.on_cube(np.random.default_rng(0).random((8, len(model.inputs))))
    text = " ".join(f"{value:.9g}" for value in (*probes, model.truth, model.scale))
    path = KEPT / f"{hashlib.sha256(text.encode()).hexdigest()[:24]}.json"
    if not path.exists():
        found = json.dumps({name: np.array(pair).tolist() for name, pair in _computed(model)})
        KEPT.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=KEPT, delete=False) as draft:
            draft.write(found)
        Path(draft.name).replace(path)
    return {name: Known(*np.array(pair)) for name, pair in json.loads(path.read_text()).items()}


def tail_net(exact: Exact, count: int) -> nets.Net:
    """Points that resolve the quantile."""
    rng = np.random.default_rng(1)
    U = nets.scrambles(len(exact.model.inputs), int(ELITE / (1 - LEVEL)) // 8 * 8, rng)
    elite = U[np.argsort(exact.components(U)[0])[-ELITE:]]
    return nets.focused(nets.Net(elite, np.ones(ELITE)), count, rng)


def _computed(model: Integrand):
    exact = Exact(model)
    with patch.multiple(moments, **SIZES):
        found = moments.Moments(exact, 1, np.random.default_rng(0))
        involved, variances = found.expansion.degrees.T > 0, found.variances
        masks = involved & (involved.sum(0) == 1), involved
        *rests, missed = found.frozen
        for name, mask, rest in zip(("first", "total"), masks, rests, strict=True):
            shares = ((found.part(mask) + rest) / variances[:, None])[..., 0]
            yield name, (shares.mean(0), nets.half_width(shares) + missed / variances.mean())
    deviation = np.sqrt(variances.mean())
    doubt = nets.half_width(variances[:, 0]) / (2 * deviation)
    yield "deviation", (model.scale * deviation, model.scale * doubt)

    U, weights = tail_net(exact, FOCUSED)
    values = model.truth + model.scale * exact.components(U)[0]
    law, mass = Tally(values, weights), 1 - LEVEL
    spread = nets.half_width(nets.by_replicate((values > law.level(mass)) * weights))
    yield "quantile", (law.level(mass), (law.level(mass - spread) - law.level(mass + spread)) / 2)


def _quantile(law):
    """The law's quantile function. SciPy finds a few by iteration, and a spline stands in."""
    if law.dist.name not in ("beta", "gamma", "truncnorm", "t"):
        return lambda u: law.ppf(u.clip(1e-16, 1 - 1e-16))
    scores = np.linspace(-8, 8, 4001)
    tails = special.ndtr(-np.abs(scores))
    spline = CubicSpline(scores, np.where(scores < 0, law.ppf(tails), law.isf(tails)))
    return lambda u: spline(special.ndtri(u).clip(-8, 8))
