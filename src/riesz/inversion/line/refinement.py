"""How fine a grid on a line must be."""

import numpy as np

from riesz.gaussian.mixture import Mixture
from riesz.inversion.line.averaging import effective_dimension, posterior_mean
from riesz.inversion.line.candidates import Basis, search
from riesz.inversion.line.design import Design
from riesz.kernels import Kernel
from riesz.operators import Axis

FIRST_NODES, USUAL_NODES, MOST_NODES = 129, 513, 1025
# A sharp non-negative peak is never resolved, and its draws grow dear, so refining stops here.
FINEST_FOR_PEAKS = 257
# With this many nodes for each degree of freedom, what lies between them adds little to a band.
NODES_PER_DIMENSION = 4
# The grid's error may be this share of a standard deviation, a twentieth of a band's half-width.
TOLERATED = 0.1
# A large stack of curves settles its grid and its families of kernels on this many of them.
SAMPLED_CURVES = 32


def refined(
    design: Design, families: list[list[Kernel]], margin: float, nodes: int | None
) -> tuple[Design, Mixture[Basis], dict[int, int]]:
    """Search the families on ever finer grids, unless the nodes are given.

    Returns the last design, its mixture, and where a further search should start.
    """
    problem, degree, starts = design.problem, design.grid.axes[0].degree, None
    stride = -(-problem.curves // SAMPLED_CURVES)
    while True:
        stride = stride if design.grid.size < USUAL_NODES else 1
        sample = design.model.outputs(slice(None, None, stride))
        candidates, starts = search(design.grid.axes[0], sample, families, starts, margin)
        mixture = Mixture(candidates)
        finer = problem.operator.grid(nodes or nodes_needed(design, mixture), degree)
        if finer.size > design.grid.size:
            design = Design(problem, finer)
        elif stride > 1:
            stride = 1
        else:
            return design, mixture, starts


def nodes_needed(design: Design, mixture: Mixture[Basis]) -> int:
    """Return the nodes that the fit on this grid calls for: one more than a power of two."""
    (axis,), model = design.grid.axes, design.model
    size, dimension = len(axis), effective_dimension(mixture).max()
    needed = NODES_PER_DIMENSION * dimension
    if len(model) >= size and model.size > 2 * size:
        # The data may hold detail that this grid cannot show, and which then passes for noise.
        needed = max(needed, USUAL_NODES)
    if size > 8 and _grid_error(axis, mixture) > TOLERATED:
        needed = max(needed, min(size + 1, FINEST_FOR_PEAKS if axis.degree == 1 else USUAL_NODES))
    most = MOST_NODES if model.size > MOST_NODES and dimension > size / 3 else USUAL_NODES
    return min(2 ** int(np.ceil(np.log2(max(needed - 1, 4)))) + 1, most)


def remarks(design: Design, mixture: Mixture[Basis]) -> tuple[str, ...]:
    """Say so if refining stopped at its limit while the data asked for more."""
    size, dimension = design.grid.size, effective_dimension(mixture).max()
    if size != MOST_NODES or dimension < size / 2:
        return ()
    return (
        f"The data fix {dimension:.0f} numbers, and may hold more detail than {size:,} nodes show. "
        "Raise nodes=, or invert the domain in parts.",
    )


def _grid_error(axis: Axis, mixture: Mixture[Basis]) -> float:
    """Return the grid's error in f, in standard deviations, for the curve where it is worst."""
    candidate, fit, _ = max(mixture.central, key=lambda part: part.weight.sum())
    between, mean = np.arange(1, len(axis) - 1, 2), posterior_mean(mixture)
    # After Richardson: leaving out every other node makes at least four times the grid's own error.
    halved = Axis(axis.knots[::2], axis.degree).basis(axis.knots[between])
    error = (halved @ mean[: len(axis) : 2] - mean[between]) / 4
    variance = fit.variance(*candidate.prior.functionals(np.eye(len(axis))[between]))
    return np.sqrt(np.mean(error**2 / (variance + 1e-290), axis=0).max())
