"""Peaks in wide boxes beside SciPy's adaptive rules, peaks in 8 dimensions, and rare losses."""

from functools import partial

import numpy as np
from scipy import integrate, special, stats

import riesz
from benchmarks.harness import table
from benchmarks.integration_peers import net, vegas
from calibration.integrands.integrand import Integrand

CAP = 2**18  # evaluations, at which a peer has failed
INF = np.inf
# A normal density: its centre and deviation on every axis, and the box.
WIDE_BOXES = (
    (0.65, 0.2, [-1000], [0.5]),
    (7.0, 3.0, [-400], [900]),
    (2.0, 1.0, [-INF], [INF]),
    (300.0, 100.0, [0], [INF]),
    (1.3, 1.0, [-50, -50], [70, 70]),
    (0.5, 2.0, [-INF, -INF], [INF, INF]),
    (1.3, 1.0, [-20] * 3, [30] * 3),
)


def wide_boxes(seeds=3):
    rows = []
    for centre, width, lower, upper in WIDE_BOXES:
        law, box = stats.norm(centre, width), riesz.Box(lower, upper)
        exact = (law.cdf(upper) - law.cdf(lower)).prod()

        def f(X, law=law):
            return law.pdf(X).prod(-1)

        for rtol in (1e-3, 1e-6) if box.dim < 3 else (1e-3,):
            ours = [riesz.integrate(f, box, rtol=rtol, rng=seed) for seed in range(seeds)]
            held = sum(abs(each.estimate - exact) <= each.error for each in ours)
            rules = ("quad", "gk21") if box.dim == 1 else ("gk21", "genz-malik")
            peers = [f"{rule}: {_scipy_count(rule, f, box, exact, rtol)}" for rule in rules]
            count = int(np.median([each.n_evals for each in ours]))
            rows.append([f"N({centre}, {width}) on {box!r}", rtol, count, held, *peers])
    header = ["Density", "rtol", "riesz", f"Covered, of {seeds}", "SciPy", ""]
    table("Evaluations for a peak in a wide box", header, rows)


def _scipy_count(rule, f, box, exact, rtol):
    spent = 0

    def counted(X):
        nonlocal spent
        if (spent := spent + len(X)) > CAP:
            raise TimeoutError
        return f(X)

    try:
        if rule == "quad":
            ends = box.lower[0], box.upper[0]
            found, _ = integrate.quad(lambda x: counted([[x]])[0], *ends, epsabs=0, epsrel=rtol)
        else:
            found = integrate.cubature(counted, box.lower, box.upper, rule=rule, rtol=rtol).estimate
    except TimeoutError:
        return "too many"
    return spent if abs(found - exact) <= rtol * exact else "wrong"


def diagonal_peaks(dim=8, budget=100_000, seeds=5):
    """The kind of problem for which vegas is known. It is not sealed."""
    centres, rows = np.array([0.25, 0.5, 0.75]), []
    patient = partial(vegas, training=0.5, alpha=0.2)  # Adapting fast, it loses a peak.
    for width in (0.1, 0.06):
        exact = (
            (special.ndtr((1 - centres) / width) - special.ndtr(-centres / width)) ** dim
        ).sum()

        def f(U, width=width):
            squares = [((U - centre) ** 2).sum(1) / (2 * width**2) for centre in centres]
            return np.exp(-np.array(squares)).sum(0) / (2 * np.pi * width**2) ** (dim / 2)

        problem, box = Integrand(f, [stats.uniform()] * dim, exact, exact, True, 0, ""), _cube(dim)
        ours = [riesz.integrate(f, box, rtol=0, max_evals=budget, rng=s) for s in range(seeds)]
        errors = np.abs([each.estimate - exact for each in ours])
        theirs = [abs(patient(problem, budget, seed) - exact) for seed in range(seeds)]
        bars = np.array([each.error for each in ours])
        held = int(((errors <= bars) & (bars < INF)).sum())
        rows.append([width, *(float(np.median(x) / exact) for x in (errors, bars, theirs)), held])
    header = ["Width", "riesz: error", "Its bar", "vegas: error", f"Covered, of {seeds}"]
    table(f"Three diagonal peaks in {dim} dimensions, {budget:,} evaluations", header, rows)


def _cube(dim):
    return riesz.Box(np.zeros(dim), 1)


def rare_losses(budget=512, seeds=10):
    """A smooth function, plus a loss of mean 1 beyond a random plane of probability 0.001."""
    limit, rows = stats.norm.isf(1e-3), []
    losses = {
        "growing": lambda t: (t - limit).clip(0) / (stats.norm.pdf(limit) - 1e-3 * limit),
        "fixed": lambda t: 1e3 * (t > limit),
    }
    for name, loss in losses.items():
        for dim in (2, 10, 50):
            runs = [_rare_loss(loss, dim, budget, seed) for seed in range(seeds)]
            held, counts, ratios = np.transpose(runs)
            rows.append([name, dim, int(held.sum()), int(np.median(counts)), np.median(ratios)])
    header = ["Loss", "Inputs", f"Covered, of {seeds}", "Evaluations", "A net's error over ours"]
    table(f"A rare loss: to 1% of the mean, and the error from {budget} evaluations", header, rows)


def _rare_loss(loss, dim, budget, seed):
    axis, inputs = stats.uniform_direction(dim).rvs(random_state=seed), [stats.norm()] * dim

    def f(Z):
        return 2 + np.sin(Z[:, 0]) + Z[:, 1] / 2 + loss(Z @ axis)

    free = riesz.integrate(f, inputs, rtol=1e-2, rng=seed)
    fixed = riesz.integrate(f, inputs, rtol=0, max_evals=budget, rng=seed)
    plain = net(Integrand(f, inputs, 3.0, 1.0, True, 0, ""), budget, seed)
    return (
        abs(free.estimate - 3) <= free.error,
        free.n_evals,
        abs((plain - 3) / (fixed.estimate - 3)),
    )
