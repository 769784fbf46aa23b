"""How fine a grid on a line must be."""

import numpy as np

from riesz.inversion.design import Design
from riesz.inversion.mixture import Mixture
from riesz.operators import Axis

FIRST_NODES, USUAL_NODES, MOST_NODES = 129, 513, 1025
# A sharp non-negative peak is never resolved, and its draws grow dear, so refining stops here.
FINEST_FOR_PEAKS = 257
# With this many nodes for each degree of freedom, what lies between them adds little to a band.
NODES_PER_DIMENSION = 4
# The grid's error may be this share of a standard deviation, a twentieth of a band's half-width.
TOLERATED = 0.1


def nodes_needed(design: Design, mixture: Mixture) -> int:
    """Return the nodes that the fit on this grid calls for: one more than a power of two."""
    (axis,), model = design.grid.axes, design.model
    size, dimension = len(axis), mixture.effective_dimension.max()
    needed = NODES_PER_DIMENSION * dimension
    if len(model) >= size and model.size > 2 * size:
        # The data may hold detail that this grid cannot show, and which then passes for noise.
        needed = max(needed, USUAL_NODES)
    if size > 8 and _grid_error(axis, mixture) > TOLERATED:
        needed = max(needed, min(size + 1, FINEST_FOR_PEAKS if axis.degree == 1 else USUAL_NODES))
    most = MOST_NODES if model.size > MOST_NODES and dimension > size / 3 else USUAL_NODES
    return min(2 ** int(np.ceil(np.log2(max(needed - 1, 4)))) + 1, most)


def remarks(design: Design, mixture: Mixture) -> tuple[str, ...]:
    """Say so if refining stopped at its limit while the data asked for more."""
    size, dimension = design.grid.size, mixture.effective_dimension.max()
    if size != MOST_NODES or dimension < size / 2:
        return ()
    return (
        f"The data fix {dimension:.0f} numbers, and may hold more detail than {size:,} nodes show. "
        "Raise nodes=, or invert the domain in parts.",
    )


def _grid_error(axis: Axis, mixture: Mixture) -> float:
    """Return the grid's error in f, in standard deviations, for the curve where it is worst."""
    candidate, solution, _ = max(mixture.central, key=lambda part: part.weight.sum())
    between = np.arange(1, len(axis) - 1, 2)
    # Leaving out every other node makes at least four times the grid's own error.
    halved = Axis(axis.knots[::2], axis.degree).basis(axis.knots[between])
    error = (halved @ mixture.mean[: len(axis) : 2] - mixture.mean[between]) / 4
    variance = solution.variance(*candidate.functionals(np.eye(len(axis))[between]))
    return np.sqrt(np.mean(error**2 / (variance + 1e-290), axis=0).max())
