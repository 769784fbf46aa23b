"""The worked examples of the manual. Defaults were tuned on them, so they support no claim."""

from itertools import combinations_with_replacement

import numpy as np
from scipy import special

import riesz
from benchmarks import integration_problems as models
from benchmarks.harness import table
from benchmarks.integration_peers import qmcpy_run
from calibration.integrands.means import gauss_mean


def borehole(seeds=100):
    model, rows = models.BOREHOLE, []
    truth, uncertainty = gauss_mean(model.function, model.inputs, order=6)
    counts = [
        (
            riesz.integrate(model.function, model.inputs, rtol=1e-4, rng=seed).n_evals,
            qmcpy_run("CubQMCNetG", model, 1e-4 * truth, seed).evaluations,
        )
        for seed in range(5)
    ]
    row = [f"{truth:.5f}", *map(int, np.median(counts, axis=0))]
    table("Borehole to rtol 1e-4: median evaluations", ["Mean", "riesz", "CubQMCNetG"], [row])

    for seed in range(seeds):
        U = np.random.default_rng(seed).random((100, 8))
        X, y = model.points(U), model.on_cube(U)
        result = riesz.integrate_samples(X, y, model.inputs)
        rows.append([result.estimate, quadratic_regression(U, y), y.mean(), result.error])
    *estimates, bars = np.transpose(rows)
    errors = np.abs(np.subtract(estimates, truth))
    covered = np.mean(errors[0] <= bars + uncertainty)
    table(
        f"Borehole from 100 random runs: medians over {seeds} seeds",
        ["Error", "Quadratic regression's", "Sample mean's", "Half-width", "Coverage"],
        [[*np.median(errors, axis=1), np.median(bars), covered]],
    )


def quadratic_regression(U, y):
    """The mean of a full quadratic in the standardised inputs; the first two are normal scores."""
    T = np.column_stack([special.ndtri(U[:, :2]), np.sqrt(3) * (2 * U[:, 2:] - 1)])
    pairs = [T[:, i] * T[:, j] - (i == j) for i, j in combinations_with_replacement(range(8), 2)]
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), T, *pairs]), y)[0][0]


def evidence():
    rows = []
    for size in (3, 10):
        log_likelihood, prior = models.logistic_regression(size), riesz.Normal(np.zeros(size), 25)
        exact, error = models.logistic_evidence(size, 2**18)
        results = [riesz.integrate(log_likelihood, prior, log=True, rng=s) for s in range(10)]
        covered = np.mean([abs(r.estimate - exact) <= r.error + 2 * error for r in results])
        count = round(np.median([r.n_evals for r in results]))
        rows.append([size, f"{results[0].estimate:.4f}", count, f"{exact:.4f}", error, covered])
    header = ["Coefficients", "Log evidence", "Evaluations", "Long run", "Its error", "Coverage"]
    table("Bayesian logistic regression on the breast cancer data, to 1e-3", header, rows)
