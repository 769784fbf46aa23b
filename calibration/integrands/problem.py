"""The ways in which users ask for an integral."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import riesz
from calibration.contract import Answer, Answers
from calibration.integrands.integrand import Integrand
from calibration.integrands.laws import log_uniform, quantiles
from calibration.integrands.rehearsal import rehearsed

# Each way, and its share of the problems.
WAYS = {"budget": 0.3, "tolerance": 0.35, "samples": 0.2, "plain rule": 0.1, "few runs": 0.05}
FEW, COUNTS = (8, 24), (24, 1024)
TOLERANCES = (1e-3, 5e-2)  # of the integrand's deviation
MOST_EVALS = 2**13


@dataclass(frozen=True)
class Integral:
    """An integrand, and the options of one call. "samples" are `max_evals` random runs."""

    integrand: Integrand
    way: str
    options: dict

    def result(self) -> riesz.IntegrationResult:
        f, inputs = self.integrand.f, self.integrand.inputs
        if self.way != "samples":
            return riesz.integrate(f, inputs, **self.options)
        rng = np.random.default_rng(self.options["rng"])
        X = quantiles(inputs, rng.random((self.options["max_evals"], len(inputs))))
        return riesz.integrate_samples(X, f(X), inputs)

    def solve(self) -> Answers:
        result = self.result()
        return self._answers(result.estimate, result.error)

    def rehearse(self) -> Callable[[], Answers]:
        again = rehearsed(self.result)
        return lambda: self._answers(*again())

    def _answers(self, estimate: float, error: float) -> Answers:
        """Of the values that the truth may have, the nearest counts."""
        known, doubt = self.integrand, self.integrand.uncertainty
        truth = min(max(estimate, known.truth - doubt), known.truth + doubt)
        ends = estimate - error, estimate + error
        return {self.way: Answer(truth, estimate, *ends, known.scale, known.finite_variance)}


def posed(
    draw: Callable[[np.random.Generator], Integrand],
    rng: np.random.Generator,
    ways: dict[str, float] = WAYS,
    counts: tuple[int, int] = COUNTS,
) -> Integral:
    integrand, way = draw(rng), str(rng.choice(list(ways), p=list(ways.values())))
    options = {"rtol": 0, "max_evals": int(log_uniform(rng, *counts)), "rng": rng.integers(2**32)}
    if way == "budget" and rng.random() < 0.5:
        options["max_evals"] = 2 ** round(np.log2(options["max_evals"]))
    elif way == "few runs":
        options["max_evals"] = int(rng.integers(*FEW))
    elif way == "tolerance":
        options |= {
            "atol": integrand.scale * log_uniform(rng, *TOLERANCES),
            "max_evals": MOST_EVALS,
        }
    elif way == "plain rule":
        method = str(rng.choice(["net", "lattice", "monte_carlo"]))
        options |= {"method": method, "max_evals": 8 * options["max_evals"]}
    return Integral(integrand, way, options)
