"""Any filter and rule on a plane, and how its rules leave rows out.

A small spectrum lists its eigenvectors, as on a line. A large one cannot, so it supplies the
leverages and the refit that the rules "loo" and "holdout" ask for.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from riesz.checks import Array
from riesz.filters import Steps
from riesz.gaussian.cross_validation import HOLDOUT_PERIOD
from riesz.gaussian.lanczos import Lanczos
from riesz.gaussian.levels import whole_range
from riesz.gaussian.path import Sweep
from riesz.gaussian.request import Request
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.inversion.plane.gram import Gram
from riesz.inversion.plane.measurement import as_table, measure
from riesz.inversion.plane.prior import kronecker
from riesz.inversion.plane.spectrum import MOST_LISTED, Decomposition, Pooled, decompose
from riesz.inversion.plane.system import BATCH
from riesz.inversion.problem import Options, Problem
from riesz.runtime import memory
from riesz.runtime.threads import parallel_map, slices

# Leverages beyond a table's are estimated from this many random probes.
PROBES = 6
# A rule holds about this much for each measurement and λ.
BYTES_A_LEVEL = 64
# Lanczos first reaches this far below the most probable λ, and then as far again while the rule
# chooses a λ this near to the end.
HEADROOM, NEAR, MOST_ROUNDS = 16, 2, 5


def filtered(
    problem: Problem, gram: Gram, penalty: float, options: Options
) -> tuple[SpectralPosterior, Array, bool]:
    """Return the solution under the user's filter and rule, its f, and whether that is accurate."""
    options, count = options.in_units(gram.system.unit), gram.system.count
    filter, request = options.filter, options.regularization
    listed = len(gram.system.targets) <= MOST_LISTED
    if isinstance(request, float | tuple):
        penalty = min(penalty, np.min(request) * count) or penalty
    for _ in range(MOST_ROUNDS):
        penalty /= HEADROOM
        found = decompose(gram, penalty, options.seed)
        spectrum = replace(found.spectrum, sigma=problem.noise)
        if not listed:
            if not isinstance(request, float | Steps):
                levels = len(filter.levels(spectrum.eigenvalues, whole_range(spectrum)))
                what = f"Comparing {levels} values of λ on {count:,} measurements"
                memory.require(BYTES_A_LEVEL * levels * count, what, "Give λ, or use the defaults.")
            left_out = partial(_left_out, found, options.seed)
            held_out = partial(_held_out, problem, gram, penalty)
            spectrum = replace(spectrum, left_out=left_out, held_out=held_out)
        applied = filter if listed or filter.linear else Pooled(filter)
        solution = SpectralPosterior(spectrum, Request(applied, request, rng=options.seed))
        reached = not found.steps or solution.regularization[0] >= NEAR * spectrum.resolution
        if reached or not found.complete:
            break
    return solution, found.values(solution.gains), bool(reached)


def _left_out(found: Decomposition, seed: int, sweep: Sweep) -> Iterator[tuple[Array, Array]]:
    """Yield the weighted residuals and 1 − leverage, as (rows, levels, 1)."""
    system, shares = found.gram.system, 1 - sweep.unfitted[:, :, 0].T
    fitted = system.batched(found.back, shares * sweep.spectrum.projections)
    fitted += system.targets - found.gram.free.remove(system.targets)
    residuals = system.measured - system.batched(system.expand, fitted)
    leverages = _probed(found, shares, seed) if found.steps else _tabulated(found, shares)
    yield residuals[:, :, None], 1 - leverages[:, :, None]


def _tabulated(found: Decomposition, shares: Array) -> Array:
    """The squares of a Kronecker product's entries are the Kronecker product of the squares."""
    system, eigen = found.gram.system, found.gram.eigen
    assert system.bases
    assert eigen.sides
    everything = np.zeros((len(eigen.values), shares.shape[1]))
    everything[found.kept] = shares
    first, second = ((basis @ U) ** 2 for basis, U in zip(system.bases, eigen.sides, strict=True))
    return system.batched(partial(kronecker, first, second), everything)[system.places]


def _probed(found: Decomposition, shares: Array, seed: int) -> Array:
    """Estimate the diagonal of each level's hat matrix H as the mean of z·Hz over random signs."""
    gram, system, t = found.gram, found.gram.system, found.spectrum.eigenvalues[::-1]
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], (len(system.measured), PROBES))

    def estimate(z: Array) -> Array:
        start = gram.free.remove(system.contract(z[:, None]))
        run = Lanczos(gram.times, start, found.steps)
        run.advance(found.steps)
        values, projections, rotation = run.ritz(0)
        at = np.array([np.interp(values / system.count, t, each[::-1]) for each in shares.T]).T
        fitted = run.combine(0, rotation @ (at * projections[:, None]))
        return z[:, None] * system.batched(system.expand, fitted)

    estimates = np.array(parallel_map(estimate, signs.T))
    each, doubt = estimates.mean(axis=0), estimates.var(axis=0, ddof=1).mean(axis=0) / PROBES
    # The probes' own scatter would pass for uneven leverage, so it is shrunk away.
    trust = 1 - doubt / np.maximum(each.var(axis=0), doubt + 1e-290)
    mean = each.mean(axis=0)
    leverages = np.minimum(mean + trust * (each - mean), 1 - np.sqrt(trust * doubt))
    free = np.hstack([system.baseline.span, system.expand(gram.free.span)])
    return leverages + (1 - leverages) * (free**2).sum(axis=1, keepdims=True)


def _held_out(
    problem: Problem, gram: Gram, penalty: float, sweep: Sweep, rng: np.random.Generator
) -> Array:
    """Refit without a quarter of the rows, and return each level's squared error on those."""
    kept = rng.permutation(len(problem.x)) % HOLDOUT_PERIOD > 0
    if table := as_table(problem):
        # Whole rows and columns go, so that what is left is a table too.
        rows = table[2]
        few = [rng.permutation(n)[: n // (2 * HOLDOUT_PERIOD)] for n in rows.shape]
        kept[:] = True
        kept[rows[few[0]]] = kept[rows[:, few[1]]] = False
    rest, held = _some(problem, kept), _some(problem, ~kept)
    system = measure(rest, gram.system.grid, gram.system.unit)
    found = decompose(Gram(system, gram.prior), penalty, int(rng.integers(2**63)))
    gains = Sweep(found.spectrum, sweep.filter, sweep.levels).gains[:, :, 0].T

    def errors(levels: slice) -> Array:
        image = gram.system.image(found.values(gains[:, levels]))
        baseline = system.baseline.fit(rest.real(rest.y - np.c_[rest.slope] * image[kept]))
        return (abs(held.residuals(image[~kept], baseline)) ** 2).sum(axis=0)

    return np.concatenate(parallel_map(errors, slices(len(sweep.levels), BATCH)))[:, None]


def _some(problem: Problem, rows: Array) -> Problem:
    fields = {name: getattr(problem, name)[rows] for name in ("x", "y", "free", "weights")}
    return replace(problem, slope=np.broadcast_to(problem.slope, len(rows))[rows], **fields)
